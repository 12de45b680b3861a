"""The starter policy's verdict on one tool call."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sayso_gate.action import Action
from sayso_gate.cards.folders import is_within
from sayso_gate.programs.step import Kind
from sayso_gate.starter import remote, tools
from sayso_gate.starter.call import ToolCall, about_cwd
from sayso_gate.starter.commands import Commands
from sayso_gate.starter.facts import Facts
from sayso_gate.starter.files import Files
from sayso_gate.starter.verdict import Need, Project, Verdict

# The paths of these are not known, so each word that could be one counts.
_OPAQUE = (Kind.UNREADABLE, Kind.INLINE_CODE)


def judge(action: Action, projects: Sequence[Project]) -> Verdict:
    facts = Facts.of(action.params)
    call = ToolCall.of(action, facts.home)
    if call is None:
        return Verdict(None, (Need("This is not a call as a hook sends it.", action.name),))
    files = Files(facts, tuple(path for project in projects for path in project.private))
    needs = tuple(dict.fromkeys(_needs(action, call, files, projects)))
    return Verdict(_project(call, facts, projects), needs)


def _needs(
    action: Action, call: ToolCall, files: Files, projects: Sequence[Project]
) -> Iterator[Need]:
    if "escalation" in action.params or call.arguments.get("dangerouslyDisableSandbox"):
        yield Need("It would run outside the agent's own sandbox.", "leaving the sandbox")
    if call.tool in tools.HARMLESS:
        return
    is_remote = not call.parts or tools.is_remote(call.tool)
    if is_remote or any(part.step and part.step.kind in _OPAQUE for part in call.parts):
        named = action.params.get("paths")
        yield from files.by_name(map(str, named if isinstance(named, list) else ()))
    if is_remote:
        yield from remote.needs_of(call.tool, call.arguments)
    commands = Commands(call.parts, files, projects)
    for part in call.parts:
        needs = [*commands.needs_of(part, part.step)] if part.step else []
        needs += [need for use in part.uses for need in files.needs_of(use)]
        yield from (replace(need, words=part.step.words if part.step else ()) for need in needs)
    yield from commands.needs_of_the_whole()


def _project(call: ToolCall, facts: Facts, projects: Sequence[Project]) -> Project | None:
    """The one that the call starts in or, failing that, the first that it touches."""
    starts = facts.answer(about_cwd(call.cwd)) or []
    places = [*starts, *(place for answer in facts.answers.values() for place in answer)]
    by_path = {project.path: project for project in projects}
    found = (by_path[place.project] for place in places if place.project in by_path)
    around = (by_path[path] for path in sorted(by_path, reverse=True) if is_within(call.cwd, path))
    return next(found, None) or next(around, None)
