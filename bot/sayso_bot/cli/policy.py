"""`saysod policy`."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import click
import tomlkit

from sayso_adapters.config_file import editing, parse
from sayso_adapters.terminal import confirm, say
from sayso_bot.cli.common import warn, with_gate, with_home
from sayso_bot.cli.policy_file import Addition, PolicyFile
from sayso_bot.cli.principals import principal_named
from sayso_bot.cli.suggestions import suggestions
from sayso_bot.home import reloading
from sayso_bot.home.folder import Home
from sayso_bot.home.opening import OpenHome
from sayso_config import policy_lint
from sayso_config.loading import read
from sayso_gate.action import Action
from sayso_gate.approval import budgets
from sayso_gate.approval.guards import objection
from sayso_gate.cards.text import visible
from sayso_gate.params import parse_params
from sayso_gate.policy import Disposition
from sayso_gate.risk import Risk
from sayso_gate.ruling import Ruling


@click.group()
def policy() -> None:
    """Understand and improve the policies."""


@policy.command()
@click.argument("name", metavar="ACTION")
@click.option("--agent", required=True, help="Who asks.")
@click.option("--params", default="{}", metavar="JSON")
@click.option("--risk", type=click.Choice([risk.value for risk in Risk]), help="As it claims.")
@with_gate
async def explain(opened: OpenHome, name: str, agent: str, params: str, risk: str | None) -> None:
    """Show which rule wins for an ask, and why. Walls and grants are left out."""
    rules, asker = opened.gate.rules, principal_named(opened, agent)
    action = Action.of(name, parse_params(params))
    terms = rules.terms(action, Risk(risk) if risk else None)
    ruling = rules.ruling(action, terms, agent)
    click.echo(f"Risk: {terms.risk}")
    for line in _reasons(ruling):
        click.echo(visible(line))
    if denial := await objection(opened.gate.read_only(), asker, action, terms):
        click.echo(f"Result: deny. {denial.note}")
    elif ruling.then is Disposition.ALLOW and (why := terms.why_no_rule_allows(asker)):
        click.echo(f"Result: ask, because no allow rule covers {why}.")
    elif ruling.then is Disposition.ALLOW and (
        warning := await budgets.charge(opened.gate.read_only(), agent, action, terms)
    ):
        click.echo(f"Result: ask. {warning}")
    else:
        click.echo(f"Result: {ruling.then}, because {visible(ruling.why)}.")


def _reasons(ruling: Ruling) -> Iterator[str]:
    for rule in ruling.matching:
        beaten_by = [other.name for other in ruling.matching if other.beats(rule)]
        yield f"{rule}: {'beaten by ' + ', '.join(beaten_by) if beaten_by else 'unbeaten'}"
    for rule, why in ruling.doubtful:
        yield f"{rule}: {why}"
    for need in ruling.verdict.needs if ruling.verdict else ():
        yield f"The starter policy: {need.why}"


@policy.command()
@click.argument("file", type=click.File("rb"))
@click.option("--yes", is_flag=True, help="Add them without being asked.")
@with_home
def add(home: Home, file: BinaryIO, yes: bool) -> None:
    """Add the [[policies]] and [[projects]] of FILE, or of - for stdin, that the config lacks.

    A project replaces the same agent's earlier entry for that folder, and its old starter rules.
    """
    offered, path = PolicyFile.read(file), home.config_file
    addition = offered.addition_to(read(path), path)
    if not addition:
        say("Nothing to add: the config has all of these policies.")
        return
    _show(addition, path)
    if not yes and not confirm("Add these?"):
        raise click.ClickException("Nothing was added. With no terminal, pass --yes.")

    def without_replaced(text: str) -> str:
        nonlocal addition
        addition = offered.addition_to(text, path)  # another command may have changed it meanwhile
        return addition.rest

    with editing(path, without_replaced) as current:
        addition.apply(current)
    for project in addition.projects:
        say(visible(f"The starter policy is on for {project['agent']} in {project['folder']}."))
    if offered.policies:
        say(f"Policies added to {path}: {len(addition.policies)}.")
    reloading.request(home)


def _show(addition: Addition, path: Path) -> None:
    # What is shown is what was parsed, so no comment in the file can misdescribe it.
    for line in tomlkit.dumps(addition.new_tables).split("\n"):
        click.echo(visible(line))
    if addition.replaced:
        click.echo(f"Old starter rules that this replaces: {len(addition.replaced)}.")
    proposed = tomlkit.parse(addition.rest)
    addition.apply(proposed)
    config = parse(proposed.as_string(), path)
    first = len(config.policies) - len(addition.policies) + 1
    for warning in policy_lint.warnings(config, first):
        warn(warning)


@policy.command()
@click.option("--times", default=5, show_default=True, type=click.IntRange(2), help="At least.")
@with_gate
async def suggest(opened: OpenHome, times: int) -> None:
    """Propose exact rules for what people have always approved. Nothing is applied."""
    found = await suggestions(opened.gate, times)
    click.echo("\n".join(found), nl=False)
    where = opened.home.config_file
    say(f"Copy what you want into {where}." if found else f"Nothing was approved {times} times.")
