"""`saysod policy`."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import click
import tomlkit

from sayso_adapters.config_file import editing, parse
from sayso_adapters.terminal import confirm, say
from sayso_bot.cli.common import with_gate, with_home
from sayso_bot.cli.principals import principal_named
from sayso_bot.cli.suggestions import suggestions
from sayso_bot.home import reloading
from sayso_bot.home.folder import Home
from sayso_bot.home.opening import OpenHome
from sayso_config import policy_lint
from sayso_config.loading import read
from sayso_gate.action import Action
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
    else:
        click.echo(f"Result: {ruling.then}, because {visible(ruling.why)}.")


def _reasons(ruling: Ruling) -> Iterator[str]:
    for rule in ruling.matching:
        beaten_by = [other.name for other in ruling.matching if other.beats(rule)]
        yield f"{rule}: {'beaten by ' + ', '.join(beaten_by) if beaten_by else 'unbeaten'}"
    for rule, why in ruling.doubtful:
        yield f"{rule}: {why}"


@policy.command()
@click.argument("file", type=click.File("rb"))
@click.option("--yes", is_flag=True, help="Add them without being asked.")
@with_home
def add(home: Home, file: BinaryIO, yes: bool) -> None:
    """Append the [[policies]] of FILE, or of - for stdin, that the config lacks."""
    offered, path = _policies_in(file), home.config_file
    new = _lacking(path, offered)
    if not new:
        say("Nothing to add: the config has all of these policies.")
        return
    # What is shown is what was parsed, so no comment in the file can misdescribe it.
    for line in tomlkit.dumps({"policies": new}).split("\n"):
        click.echo(visible(line))
    proposed = tomlkit.parse(read(path))
    _append(proposed, new)
    config = parse(proposed.as_string(), path)
    for warning in policy_lint.warnings(config, first=len(config.policies) - len(new) + 1):
        say(f"Warning: {warning}")
    if not yes and not confirm("Add these?"):
        raise click.ClickException("Nothing was added. With no terminal, pass --yes.")
    with editing(path) as current:
        new = _lacking(path, new)  # another command may have added some meanwhile
        if new:
            _append(current, new)
    say(f"Policies added to {path}: {len(new)}.")
    reloading.request(home)


def _lacking(path: Path, offered: list[dict[str, Any]]) -> list[dict[str, Any]]:
    document = tomlkit.parse(read(path))
    known = len(parse(document.as_string(), path).policies)
    _append(document, offered)
    merged = parse(document.as_string(), path).policies
    return [raw for n, raw in enumerate(offered, known) if merged[n] not in merged[:n]]


def _policies_in(file: BinaryIO) -> list[dict[str, Any]]:
    try:
        found = tomllib.loads(file.read().decode("utf-8-sig"))
    except ValueError as error:
        raise click.ClickException(f"The file is not valid UTF-8 TOML: {error}.") from None
    policies = found.pop("policies", None)
    if found or not isinstance(policies, list) or not all(isinstance(p, dict) for p in policies):
        raise click.ClickException("The file must hold [[policies]] tables and nothing else.")
    return policies


def _append(document: dict[str, Any], policies: list[dict[str, Any]]) -> None:
    if "policies" not in document:
        document["policies"] = tomlkit.aot()
    for each in policies:
        document["policies"].append(each)


@policy.command()
@click.option("--times", default=5, show_default=True, type=click.IntRange(2), help="At least.")
@with_gate
async def suggest(opened: OpenHome, times: int) -> None:
    """Propose exact rules for what people have always approved. Nothing is applied."""
    found = await suggestions(opened.gate, times)
    click.echo("\n".join(found), nl=False)
    where = opened.home.config_file
    say(f"Copy what you want into {where}." if found else f"Nothing was approved {times} times.")
