"""Finds the gate that a `saysod start` goes through, and sets up what it lacks."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from sayso import profile
from sayso.errors import SaysoError
from sayso_adapters.door.attachment import socket_address
from sayso_adapters.linux.sandbox import Plan, SandboxError
from sayso_adapters.terminal import say
from sayso_bot.cli.common import opened, run_async
from sayso_bot.home.calls import AskTerms, Terms
from sayso_bot.home.folder import SYSTEM_CONFIG, SYSTEM_HOME, SYSTEM_UNIT, Home
from sayso_bot.sandbox import planning
from sayso_bot.sandbox.attaching import GateAddress, served_terms
from sayso_bot.sandbox.start.furnishing import find_program
from sayso_bot.sandbox.start.launching import Start, launch
from sayso_bot.sandbox.start.unlisted_remote import unlisted_remote
from sayso_config.privilege import as_root
from sayso_gate.site import parse_host


def start_confined(home: Home, asked: Start) -> int:
    with as_root():
        find_program(asked.command[0], asked.workdir)
    keys = {model.credential.token for model in asked.wiring.models if model.credential}
    for name in asked.variables:
        if os.environ.get(name, "").strip() in keys:
            raise SandboxError(f"--env {name}: the door adds the model's key. Leave it out.")
    through = _through_the_service if _is_for_the_service(home) else _through_own_gate
    return run_async(through(home, asked))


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
    # Its config cannot be read from here.
    _refuse_own_ports([parse_host(profile.DEFAULT_URL.removeprefix("http://"))[1]], asked.connect)
    api = Path(profile.SYSTEM_SOCKET)
    private = [home.path, SYSTEM_HOME, SYSTEM_CONFIG.parent, api.parent]
    plan = planning.plan_apart_from(private, asked.workdir, asked.variables)
    address = GateAddress(socket_address(SYSTEM_HOME, api), f"unix:{api}", None, key)
    return await launch(asked, plan, address, "Answer as usual, or with `sayso approve`.")


async def _through_own_gate(home: Home, asked: Start) -> int:
    # A log could lie in the work folder, where the agent would read the link.
    call = AskTerms(asked.agent, wants_sign_in_link=sys.stderr.isatty())
    terms = served_terms(home, call)
    if not terms or unlisted_remote(terms.site_hosts, asked.workdir):
        return await _after_setting_up(home, asked, call)
    with home.in_use():
        plan = _plan(home, terms, asked)
        return await launch(asked, plan, GateAddress.of(home, terms), _where_to_answer(home, terms))


async def _after_setting_up(home: Home, asked: Start, call: AskTerms) -> int:
    """Makes whichever is missing of the home, the agent, the project's site and the service."""
    from sayso_bot.cli.principals import add_principal
    from sayso_bot.home import answers, reloading
    from sayso_bot.sandbox.start import own_gate, remote
    from sayso_gate.principal import Kind

    if not home.config_file.exists():
        with as_root():
            planning.plan_apart_from([home.path], asked.workdir, asked.variables)  # or make nothing
        home.create()
        say(f"Created the gate's home in {home.path}.")
    async with opened(home) as own:
        _refuse_own_ports([address.port for address in own.config.listeners], asked.connect)
        if asked.agent not in own.config.principals:
            add_principal(own, asked.agent, Kind.AGENT, (own_gate.door_role(own),))
            say(f"Added the agent `{asked.agent}`.")
            reloading.request(home)
        terms = await answers.terms(own, call)
        with as_root():
            plan = _plan(home, terms, asked)
            host = unlisted_remote(terms.site_hosts, asked.workdir)
        if host:
            await remote.offer_site(own, asked.agent, host, asked.workdir)
        address = GateAddress.of(home, terms, own.gate)
        if process := await own_gate.ensure_serving(home, address):
            say(f"Started the gate, which keeps running. `kill {process}` stops it.")
        with as_root():
            return await launch(asked, plan, address, _where_to_answer(home, terms))


def _plan(home: Home, terms: Terms, asked: Start) -> Plan:
    _refuse_own_ports(terms.own_ports, asked.connect)
    if asked.wiring.models and not terms.has_link:
        raise SandboxError(
            f"`{asked.agent}` needs cap-link to reach its model. Give it a role that holds that in "
            f"{home.config_file}, or name a new agent with --agent."
        )
    return planning.plan(home, terms, asked.workdir, asked.variables)


def _refuse_own_ports(own_ports: Sequence[int], ports: Sequence[int]) -> None:
    if own := set(own_ports) & set(ports):
        raise SandboxError(f"--connect {min(own)}: that is the gate's own port. Leave it out.")


def _where_to_answer(home: Home, terms: Terms) -> str:
    if not terms.approvers:
        raise SandboxError(f"No human in {home.config_file} holds cap-approve.")
    places = "".join(f"in {kind} or " for kind in terms.channels)
    if terms.sign_in_link:
        return f"Answer {places}at {terms.sign_in_link}"
    login = f"saysod login {terms.approvers[0]}"
    return f"Answer {places}at {terms.url}/inbox, for which `{login}` prints a sign-in link."
