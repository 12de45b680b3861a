"""`saysod key` and `saysod agent`."""

from datetime import datetime, timedelta

import click
from pydantic import TypeAdapter, ValidationError

from sayso_adapters.config_file import editing, load
from sayso_adapters.terminal import say
from sayso_bot.cli.common import with_gate, with_gate_in_emergency
from sayso_bot.home import reloading
from sayso_bot.home.opening import OpenHome
from sayso_config.editing import table
from sayso_config.lint import nearest
from sayso_config.values import Duration
from sayso_gate import auth
from sayso_gate.permission import APPROVE
from sayso_gate.principal import Kind, Principal
from sayso_gate.records import ApiKey

_TIME = "%Y-%m-%d %H:%M"


def principal_named(opened: OpenHome, name: str) -> Principal:
    principals = opened.gate.rules.principals
    if name not in principals:
        raise click.ClickException(
            f"`{name}` is not under [principals] in {opened.home.config_file}; "
            f"{nearest(name, principals)}. `saysod agent add NAME` adds an agent."
        )
    return principals[name]


def duration(text: str) -> timedelta:
    try:
        return TypeAdapter[timedelta](Duration).validate_python(text)
    except ValidationError as error:
        raise ValueError(error.errors()[0]["ctx"]["error"]) from None


_expires = click.option(
    "--expires", type=duration, metavar="TIME", help="How long the key works, such as 90d."
)


@click.group()
def key() -> None:
    """Issue, list and revoke API keys."""


@key.command()
@click.argument("name")
@_expires
@with_gate
async def issue(opened: OpenHome, name: str, expires: timedelta | None) -> None:
    """Print a new key for a principal. It is stored hashed, so it cannot be shown again."""
    principal = principal_named(opened, name)
    click.echo(await opened.gate.run(auth.issue_key, principal, expires))
    if APPROVE in principal.capabilities:
        say("This key can approve. Never put it where an agent can read or inherit it.")


@key.command("list")
@with_gate_in_emergency
async def list_keys(opened: OpenHome) -> None:
    """List keys by id, with when each was issued, was last used and expires."""
    for stored in sorted(await opened.store.state.all(ApiKey), key=lambda k: k.created_at):
        click.echo(_line(stored, opened.store.now()))


def _line(key: ApiKey, now: datetime) -> str:
    state = "live" if key.is_live(now) else "revoked" if key.revoked_at else "expired"
    used = f"last used {key.last_used_at:{_TIME}}" if key.last_used_at else "no use on record"
    until = f", valid until {key.expires_at:{_TIME}}" if key.expires_at else ""
    return f"{key.id}  {key.created_at:{_TIME}}  {state:7}  {key.principal:12}  {used}{until}"


@key.command()
@click.argument("id_or_name")
@with_gate_in_emergency
async def revoke(opened: OpenHome, id_or_name: str) -> None:
    """Revoke one key by its id, or all of a principal's keys. It takes effect at once."""
    revoked = await opened.gate.run(auth.revoke_keys, id_or_name)
    if not revoked:
        raise click.ClickException("No live key has that id or principal. See `saysod key list`.")
    for stored in revoked:
        click.echo(f"Revoked {stored.id} of {stored.principal}.")


@click.group()
def agent() -> None:
    """Add agents."""


@agent.command()
@click.argument("name")
@click.option("--role", "roles", multiple=True, help="A role under [roles]. Repeatable.")
@click.option("--ephemeral", is_flag=True, help="It can hold nothing, and always asks a person.")
@_expires
@with_gate
async def add(
    opened: OpenHome, name: str, roles: tuple[str, ...], ephemeral: bool, expires: timedelta | None
) -> None:
    """Add an agent to the config, and print what its machine needs."""
    if not add_principal(opened, name, Kind.EPHEMERAL if ephemeral else Kind.AGENT, roles):
        raise click.ClickException(f"`{name}` exists. `saysod key issue {name}` makes a new key.")
    issued = await opened.gate.run(auth.issue_key, principal_named(opened, name), expires)
    say(f"Added {name}. Give its environment these:")
    click.echo(f"export SAYSO_URL={opened.config.server.url}\nexport SAYSO_KEY={issued}")
    if opened.config.permission.backend == "os" and not ephemeral:
        say("Then give it a Linux user and its groups: `sudo saysod permission sync --apply`.")
    reloading.request(opened.home)


def add_principal(opened: OpenHome, name: str, kind: Kind, roles: tuple[str, ...] = ()) -> bool:
    """Returns False, and changes nothing, if the name is taken."""
    with editing(opened.home.config_file) as document:
        principals = table(document, "principals")
        if name in principals:
            return False
        principals[name] = {"kind": kind.value, "roles": list(roles)}
    opened.config = load(opened.home.config_file)
    opened.gate.rules = opened.rules_for(opened.config)
    return True
