"""`saysod doctor`."""

import click
import uvloop

from sayso_bot.cli.common import with_home
from sayso_bot.doctor.checks import examine
from sayso_bot.home.folder import Home
from sayso_gate.cards.text import visible


@click.command()
@with_home
def doctor(home: Home) -> None:
    """Check the config, the store, this host, each channel and each target, and name each fix."""
    findings = uvloop.run(examine(home))
    for finding in findings:
        mark = click.style("FAIL", fg="red") if finding.fix else click.style("ok  ", fg="green")
        if finding.is_warning:
            mark = click.style("warn", fg="yellow")
        click.echo(f"{mark}  {finding.subject}: {visible(finding.detail)}")
        if finding.fix:
            click.echo(f"      Fix: {visible(finding.fix)}")
    if any(finding.is_failure for finding in findings):
        raise SystemExit(1)
