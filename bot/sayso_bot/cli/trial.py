"""`saysod trial`: from nothing to a first approval."""

import shlex
import sys
from pathlib import Path

import click
import uvloop

from sayso_bot.cli.common import with_home
from sayso_bot.cli.principals import add_principal
from sayso_bot.cli.serve import run_service
from sayso_bot.home.answers import human_approvers
from sayso_bot.home.folder import Home
from sayso_bot.home.opening import open_home
from sayso_bot.runtime.service import Service
from sayso_config.links import sign_in_link
from sayso_gate import auth
from sayso_gate.action import Action
from sayso_gate.approval import grants, walls
from sayso_gate.approval.asking import Ask, ask
from sayso_gate.core import Gate
from sayso_gate.errors import Refusal
from sayso_gate.permission import APPROVE
from sayso_gate.principal import Kind
from sayso_gate.records import Request, Status
from sayso_gate.view import View

AGENT = "trial-agent"

_NEXT = """
sayso is running. Ctrl-C stops it.

1. Open the inbox as {approver}. {first}

   {link}

2. In a second terminal, ask as an agent, and watch it arrive:

   SAYSO_URL={url} SAYSO_KEY={agent_key} {sayso} run --reason "try it out" -- echo hello

3. To approve from a terminal instead (keep this key away from real agents):

   SAYSO_URL={url} SAYSO_APPROVER_KEY={approver_key} {sayso} approve
"""
_FIRST = Ask(
    Action.of("sayso.hello", {"to": "you", "message": "Approving this runs nothing."}),
    "This is what a request looks like. Try Approve, Deny or an edit.",
    again=True,
    editable=True,
)


@click.command()
@with_home
def trial(home: Home) -> None:
    """Create a home if need be, serve it, and print the way to a first approval."""
    home.create()
    uvloop.run(add_trial_agent(home))
    run_service(home, _print_next_steps)


async def add_trial_agent(home: Home) -> None:
    async with open_home(home) as opened:
        if AGENT not in opened.config.principals:
            add_principal(opened, AGENT, Kind.AGENT)


async def _ask_first(gate: Gate) -> str:
    """Says what came of it. An earlier trial's answer to this same request is set aside."""
    agent, operator = gate.rules.principals[AGENT], auth.THE_OPERATOR
    view = View(gate, operator)
    try:
        for _, card in await view.walls():
            if _is_first(card.request) and await view.wall(card.request):
                await gate.act(walls.lift, operator, card.request.id)
        for shown in await view.grants():
            if _is_first(shown.card.request):
                await gate.act(grants.revoke, operator, shown.grant.request_id)
        request = (await gate.act(ask, agent, _FIRST)).request
    except Refusal as refusal:
        return f"No first request could be made: {refusal.detail}"
    if request.status is Status.PENDING:
        return "A first request is waiting there."
    return f"The first request is not waiting. {view.short_card(request).status_line}"


def _is_first(request: Request) -> bool:
    return (request.requester, request.action.name) == (AGENT, _FIRST.action.name)


async def _print_next_steps(service: Service) -> None:
    gate, principals = service.gate, service.gate.rules.principals
    people = human_approvers(gate.rules)
    if not people:
        raise click.ClickException(f"No human in {service.home.config_file} holds {APPROVE}.")
    click.echo(
        _NEXT.format(
            first=await _ask_first(gate),
            link=await sign_in_link(gate, service.config.server, people[0], "saysod"),
            url=service.config.server.local_url,
            sayso=shlex.quote(str(Path(sys.argv[0]).absolute().with_name("sayso"))),
            agent_key=await gate.run(auth.issue_key, principals[AGENT]),
            approver=people[0].name,
            approver_key=await gate.run(auth.issue_key, people[0]),
        )
    )
