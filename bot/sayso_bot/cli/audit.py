"""`saysod audit`."""

import json
import re
from collections.abc import AsyncIterator

import click

from sayso_bot.cli.common import progress, with_gate_in_emergency
from sayso_bot.home.opening import OpenHome
from sayso_gate.audit import GENESIS, BrokenChain, Entry, verify
from sayso_gate.cards.text import visible


async def _all_entries(opened: OpenHome) -> AsyncIterator[list[Entry]]:
    with progress("Reading", (await opened.store.state.audit_head()).seq) as advance:
        async for page in opened.store.history.audit():
            yield page
            advance(len(page))


@click.group()
def audit() -> None:
    """Read and check the audit log."""


@audit.command()
@click.option("--last", default=50, show_default=True, type=click.IntRange(1), help="How many.")
@click.option("--request", "request_id", help="All the entries of this request instead.")
@with_gate_in_emergency
async def show(opened: OpenHome, last: int, request_id: str | None) -> None:
    """Print the latest entries."""
    head = await opened.store.state.audit_head()
    async for page in opened.store.history.audit(after=0 if request_id else head.seq - last):
        for entry in page:
            if (request_id or "") in entry.text:
                fields = json.loads(entry.text)
                start = [str(fields.pop(name)) for name in ("seq", "at", "event", "actor")]
                rest = [f"{name}={value}" for name, value in fields.items()]
                click.echo(visible(" ".join(start + rest)))


@audit.command("verify")
@click.option("--checkpoint", metavar="SEQ:HASH", help="What an earlier verify printed.")
@with_gate_in_emergency
async def verify_chain(opened: OpenHome, checkpoint: str | None) -> None:
    """Check the hash chain. Keep the checkpoint elsewhere: it exposes a cut or rewritten log."""
    earlier = re.fullmatch(r"([0-9]+):([0-9a-f]{64})", checkpoint or f"0:{GENESIS.hash}")
    if earlier is None:
        raise click.BadParameter("write it as SEQ:HASH", param_hint="--checkpoint")
    try:
        head = await verify(_all_entries(opened), (int(earlier[1]), earlier[2]))
    except BrokenChain as broken:
        raise click.ClickException(str(broken)) from None
    click.echo(f"The chain is whole: {head.seq} entries.\nCheckpoint: {head.seq}:{head.hash}")


@audit.command()
@with_gate_in_emergency
async def export(opened: OpenHome) -> None:
    """Print every entry as a line of JSON, with its hash added as the last field."""
    async for page in _all_entries(opened):
        click.echo("\n".join(f'{entry.text[:-1]},"hash":"{entry.hash}"}}' for entry in page))
