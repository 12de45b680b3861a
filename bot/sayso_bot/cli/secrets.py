"""`saysod secret`."""

import re
import sys

import click

from sayso_adapters.terminal import say
from sayso_bot.cli.common import with_gate
from sayso_bot.home.opening import OpenHome
from sayso_bot.home.vault import Vault
from sayso_gate.records import Secret

LONGEST = 65536


@click.group()
def secret() -> None:
    """Keep secrets in the encrypted store. The config names one as secret:NAME."""


@secret.command("set")
@click.argument("name")
@with_gate
async def set_secret(opened: OpenHome, name: str) -> None:
    """Read a secret from stdin, and store it. Targets use it from their next send."""
    if not re.fullmatch(r"[\w.-]{1,64}", name, re.ASCII):
        raise click.BadParameter("use up to 64 letters, digits and . _ -", param_hint="NAME")
    value = _read().strip()
    if not value or len(value) > LONGEST:
        raise click.ClickException(f"Nothing was stored: a secret is 1 to {LONGEST:,} characters.")
    await Vault(opened.gate, opened.home).set(name, value)
    say(f"Stored. Refer to it as secret:{name}.")


def _read() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Secret", hide_input=True, err=True))
    try:
        return sys.stdin.buffer.read(LONGEST * 5).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise click.ClickException("Nothing was stored: the secret is not UTF-8.") from None


@secret.command("list")
@with_gate
async def list_secrets(opened: OpenHome) -> None:
    """List the names. Nothing prints a value."""
    for stored in sorted(await opened.store.state.all(Secret), key=lambda each: each.name):
        click.echo(f"{stored.name}  set {stored.set_at:%Y-%m-%d %H:%M}")


@secret.command()
@click.argument("name")
@with_gate
async def remove(opened: OpenHome, name: str) -> None:
    """Remove a secret."""
    if not await Vault(opened.gate, opened.home).remove(name):
        raise click.ClickException("No secret has that name. See `saysod secret list`.")
    say(f"Removed {name}.")
