"""`saysod sandbox`."""

from pathlib import Path

import click

from sayso_adapters.linux.sandbox import require_linux
from sayso_bot.cli.common import run_async, with_home
from sayso_bot.home.folder import Home
from sayso_bot.sandbox.system_files import searching_system


@click.command()
@click.argument("name")
@click.argument("command", nargs=-1, required=True)
@click.option(
    "--workdir",
    required=True,
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="The only folder that the command can change. It starts there.",
)
@click.option("--env", "variables", multiple=True, metavar="NAME", help="Pass this variable in.")
@with_home
def sandbox(
    home: Home, name: str, command: tuple[str, ...], workdir: Path, variables: tuple[str, ...]
) -> None:
    """Run a command confined as an agent, and exit as it did. Put -- before the command."""
    require_linux()
    with searching_system() as private:
        from sayso_bot.cli.confining import confine

        status = run_async(confine(home, name, command, workdir, variables, private))
    raise click.exceptions.Exit(status)
