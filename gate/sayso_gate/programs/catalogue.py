"""Finds what is known about a command's program, and looks through the programs that wrap it."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace

from sayso_gate.programs import (
    containers,
    files,
    filters,
    forges,
    git,
    interpreters,
    network,
    readers,
    searches,
    toolchains,
    unknown,
    variables,
    wrappers,
)
from sayso_gate.programs.arguments import Argument
from sayso_gate.programs.call import Call, Outcome, Reader, Script, Wrapped
from sayso_gate.programs.step import Kind, Step, Use, gravest
from sayso_gate.programs.syntax import Unreadable
from sayso_gate.shell import Words

MOST_WRAPPERS = 8

_READERS: dict[str, Reader] = {
    **readers.PROGRAMS,
    **searches.PROGRAMS,
    **filters.PROGRAMS,
    **files.PROGRAMS,
    **forges.PROGRAMS,
    **network.PROGRAMS,
    **interpreters.PROGRAMS,
    **toolchains.PROGRAMS,
    **containers.PROGRAMS,
    **wrappers.PROGRAMS,
    "git": git.read,
}
_SYSTEM_FOLDERS = ("/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin")
# Where a project keeps its own copy of a tool.
_PROJECT_TOOL = re.compile(
    r"(?:\./)?(?:(?:\w[\w.-]*/)*(?:\.?venv/bin|node_modules/\.bin|vendor/bin)/[\w.-]+"
    r"|gradlew|mvnw|bin/(?:rails|rake|rspec|rubocop|phpunit))"
)
_VERSIONED = re.compile(r"(python|pip|pypy|ruby|php|lua|gcc|g\+\+|clang)-?[0-9.]+")


def identify(call: Call) -> tuple[list[Step], Script | None]:
    """The call's steps, and the line that it hands to a shell. Its arguments are all its words."""
    steps: list[Step] = []
    outcome: Outcome = Wrapped(call.arguments)
    kind = Kind.READS
    lead: Words = ()
    words: Words = ()
    globs = [argument for argument in call.arguments if argument.pattern and argument.is_known]
    folders = call.folders
    for _ in range(MOST_WRAPPERS):
        if not isinstance(outcome, Wrapped) or not outcome.words:
            break
        for name, value in outcome.variables:
            steps += variables.setting(name, value, call.folders, is_exported=True)
        kind = gravest(kind, outcome.at_least)
        if not lead and kind.can_be_offered:
            words = tuple(word.text for word in outcome.words) if not outcome.lead else words
        lead += outcome.lead
        program, *call.arguments = outcome.words
        if program.text not in readers.ONLY_PRINT:
            steps += splitting(program.text, call.arguments, call.folders)
        call.prefixes.clear()
        outcome, at_least = _read(program, call)
        kind = gravest(kind, at_least)
    if isinstance(outcome, Wrapped):
        outcome = gravest(Kind.UNREADABLE, outcome.at_least)
    script = outcome if isinstance(outcome, Script) else None
    kind = gravest(kind, outcome if isinstance(outcome, Kind) else Kind.READS)
    # Whatever it is for, a glob may match a name that reads as an option.
    listed = {target.path for target in call.targets}
    globbed = Call("", (), folders).uses(globs, Use.LIST)
    call.targets += [target for target in globbed if target.path not in listed]
    prefixes = [(*lead, *prefix) for prefix in call.prefixes or [(call.program,)]]
    step = Step(
        words,
        kind,
        call.folders,
        tuple(dict.fromkeys(call.targets)),
        tuple(dict.fromkeys(prefixes)) * kind.can_be_offered,
        call.family if kind is outcome and not lead else _family_of(lead, outcome),
        call.runs_git,
        call.runs_hooks,
        call.shows_remotes,
    )
    return [*steps, step], script


def splitting(program: str, arguments: Sequence[Argument], folders: Words) -> list[Step]:
    """The files are checked under their whole names, so a split has to be granted."""
    family = "pass on file names with `xargs`, `$(…)` or a loop, which split a name at its spaces"
    step = Step((program,), Kind.SPLITS_NAMES, folders, family=family)
    return [step] * any(each.is_split for each in arguments)


def _family_of(lead: Words, outcome: Outcome) -> str:
    is_check = lead in (("npx",), ("bunx",)) and outcome is Kind.TESTS
    return f"run well-known test, build and lint tools with `{lead[0]}`" if is_check else ""


def _read(program: Argument, call: Call) -> tuple[Outcome, Kind]:
    """What the program does, and the least that running this copy of it amounts to."""
    if not program.is_literal:
        return Kind.UNREADABLE, Kind.READS
    folder, name = posixpath.split(program.text)
    if name.lower() == "saysod":
        return Kind.SAYSOD, Kind.READS
    call.program = name
    reader = _reader_of(name)
    within = program.text.removeprefix(f"{call.folders[0]}/")
    try:
        if not folder or folder in _SYSTEM_FOLDERS:
            return reader(call) if reader else _unknown(call), Kind.READS
        if reader and _PROJECT_TOOL.fullmatch(within):
            return reader(call), Kind.TESTS
        call.uses([program], Use.RUN)
        # It may be the real program under another path, or anything else.
        as_named = _outcome_of(name, call)
        call.program = program.text
        call.offer()
        call.mentions(call.arguments)
        return gravest(Kind.PROJECT_CODE, unknown.judged_by_words([name, *call.texts])), as_named
    except Unreadable:
        return Kind.UNREADABLE, Kind.READS


def _reader_of(name: str) -> Reader | None:
    versioned = _VERSIONED.fullmatch(name)
    return _READERS.get(versioned[1] if versioned else name)


def _unknown(call: Call) -> Kind:
    """It may be a wrapper, or on a disk that ignores case, a known program."""
    kind = gravest(unknown.read(call), _outcome_of(call.program.lower(), call))
    for position, argument in enumerate(call.arguments):
        if argument.text in unknown.OFTEN_WRAPPED:
            inner = replace(call, arguments=call.arguments[position + 1 :])
            return gravest(kind, _outcome_of(argument.text, inner))
    return kind


def _outcome_of(name: str, call: Call) -> Kind:
    """How grave the call would be if it were one of this program."""
    if not (reader := _reader_of(name)):
        return Kind.READS
    try:
        outcome = reader(Call(name, call.arguments, call.folders))
    except Unreadable:
        return Kind.UNREADABLE
    if not isinstance(outcome, Kind):
        return Kind.UNREADABLE
    return Kind.DISCARDS if name in files.REMOVERS else outcome
