"""`saysod start`."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

import click
import uvloop

from sayso import profile
from sayso.errors import SaysoError
from sayso_adapters.agents.known import wiring_for
from sayso_adapters.linux.sandbox import SandboxError, require_usable
from sayso_adapters.terminal import say
from sayso_bot.cli.common import with_home
from sayso_bot.cli.principals import add_principal, principal_named
from sayso_bot.home import reloading
from sayso_bot.home.folder import SYSTEM_CONFIG, SYSTEM_HOME, SYSTEM_UNIT, Home
from sayso_bot.home.opening import OpenHome, open_home
from sayso_bot.install.settings import SOCKET
from sayso_bot.sandbox import planning
from sayso_bot.sandbox.attaching import GateAddress
from sayso_bot.sandbox.start import own_gate, remote
from sayso_bot.sandbox.start.furnishing import find_program
from sayso_bot.sandbox.start.launching import Start, launch
from sayso_config.links import sign_in_link
from sayso_config.privilege import as_root
from sayso_config.schema import Server
from sayso_config.values import Address
from sayso_gate.permission import APPROVE, LINK
from sayso_gate.principal import Kind

_PORT = click.IntRange(1024, 65535)
_WITHOUT_A_SANDBOX = (
    "Nothing was run. Without a sandbox, `sayso hook install` still asks you before an agent's "
    "tool calls, though it confines nothing."
)


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", metavar="PROGRAM [ARGS]...", nargs=-1, required=True)
@click.option("--agent", default="coder", metavar="NAME", help="Run as this agent. Default: coder.")
@click.option(
    "--workdir",
    default=".",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="The only folder that the program can change. Default: this one.",
)
@click.option("--show", multiple=True, type=Path, help="Leave this credential file unmasked.")
@click.option("--env", "variables", multiple=True, metavar="NAME", help="Pass this variable in.")
@click.option(
    "--connect", multiple=True, type=_PORT, metavar="PORT", help="Let it reach this local port."
)
@click.option(
    "--publish", multiple=True, type=_PORT, metavar="PORT", help="Show its port on localhost."
)
@with_home
def start(
    home: Home,
    command: tuple[str, ...],
    agent: str,
    workdir: Path,
    show: tuple[Path, ...],
    variables: tuple[str, ...],
    connect: tuple[int, ...],
    publish: tuple[int, ...],
) -> None:
    """Run a coding agent confined, behind the door, and exit as it did.

    claude, codex, gemini and opencode are wired up. Any other program is confined in the same way.
    """
    with as_root():
        try:
            require_usable(workdir)
        except SandboxError as error:
            raise SandboxError(f"{error}\n{_WITHOUT_A_SANDBOX}") from None
        find_program(command[0], workdir)
    wiring = wiring_for(command[0], workdir, os.environ)
    keys = {model.credential.token for model in wiring.models if model.credential}
    for name in variables:
        if os.environ.get(name, "").strip() in keys:
            raise SandboxError(f"--env {name}: the door adds the model's key. Leave it out.")
    asked = Start(agent, workdir, command, wiring, variables, show, connect, publish)
    through = _through_the_service if _is_for_the_service(home) else _through_own_gate
    raise click.exceptions.Exit(uvloop.run(through(home, asked)))


def _is_for_the_service(home: Home) -> bool:
    """An ordinary user cannot open the installed home, and uses it unless they have their own."""
    context = click.get_current_context()
    is_named = context.params["home"] or context.obj or os.environ.get("SAYSO_HOME")
    if os.getuid() == 0 or not SYSTEM_UNIT.exists():
        return False
    return home.is_installed or not (is_named or home.running())


async def _through_the_service(home: Home, asked: Start) -> int:
    try:
        key = profile.load().approver_key
    except SaysoError as error:
        raise SandboxError(error.detail) from None
    if not key:
        raise SandboxError(
            "The installed gate starts a sandbox only for a person who holds cap-admin. Once, run "
            f"`sudo saysod agent add {asked.agent} --role sender`. Then put the key from "
            "`sudo saysod key issue owner` in SAYSO_APPROVER_KEY. It never goes into the sandbox."
        )
    _refuse_own_ports([Server().listen], asked.connect)  # its config cannot be read from here
    private = [home.path, SYSTEM_HOME, SYSTEM_CONFIG.parent, SOCKET.parent]
    plan = planning.plan_apart_from(private, asked.workdir, asked.variables)
    address = GateAddress(str(SOCKET.with_name("sandbox.sock")), f"unix:{SOCKET}", None, key)
    return await launch(asked, plan, address, "Answer as usual, or with `sayso approve`.")


async def _through_own_gate(home: Home, asked: Start) -> int:
    if not home.config_file.exists():
        with as_root():
            planning.plan_apart_from([home.path], asked.workdir, asked.variables)  # or make nothing
        home.create()
        say(f"Created the gate's home in {home.path}.")
    async with open_home(home) as opened:
        _refuse_own_ports(opened.config.listeners, asked.connect)
        _require_agent(opened, asked)
        with as_root():
            agent = principal_named(opened, asked.agent)
            plan = planning.plan(opened, agent, asked.workdir, asked.variables)
            host = remote.unlisted_remote(opened, asked.workdir)
        if host:
            await remote.offer_site(opened, asked.agent, host, asked.workdir)
        if process := await own_gate.ensure_serving(opened):
            say(f"Started the gate, which keeps running. `kill {process}` stops it.")
        where = await _where_to_answer(opened)
        with as_root():
            return await launch(asked, plan, GateAddress.of(opened), where)


def _refuse_own_ports(listeners: Sequence[Address], ports: Sequence[int]) -> None:
    if own := {address.port for address in listeners} & set(ports):
        raise SandboxError(f"--connect {min(own)}: that is the gate's own port. Leave it out.")


def _require_agent(opened: OpenHome, asked: Start) -> None:
    name = asked.agent
    if name not in opened.config.principals:
        add_principal(opened, name, Kind.AGENT, (own_gate.door_role(opened),))
        say(f"Added the agent `{name}`.")
        reloading.request(opened.home)
    agent = principal_named(opened, name)
    if asked.wiring.models and agent.kind is not Kind.HUMAN and LINK not in agent.capabilities:
        raise SandboxError(
            f"`{name}` needs {LINK} to reach its model. Give it a role that holds that in "
            f"{opened.home.config_file}, or name a new agent with --agent."
        )


async def _where_to_answer(opened: OpenHome) -> str:
    principals, server = opened.gate.rules.principals.values(), opened.config.server
    people = [p for p in principals if p.kind is Kind.HUMAN and APPROVE in p.capabilities]
    if not people:
        raise SandboxError(f"No human in {opened.home.config_file} holds {APPROVE}.")
    places = "".join(f"in {kind} or " for kind in opened.config.channels.switched_on)
    # A log could lie in the work folder, where the agent would read the link.
    if len(people) == 1 and sys.stderr.isatty():
        link = await sign_in_link(opened.gate, server, people[0], "saysod")
        return f"Answer {places}at {link}"
    login = f"saysod login {people[0].name}"
    return f"Answer {places}at {server.url}/inbox, for which `{login}` prints a sign-in link."
