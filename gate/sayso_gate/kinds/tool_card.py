"""The card of a coding agent's tool call: a command, a diff, or the tool's own arguments."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby, islice
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from sayso_gate.action import Action, Params
from sayso_gate.cards import hazards
from sayso_gate.cards.description import Description
from sayso_gate.cards.folders import LONGEST_PATH, Folders, is_plain, project_of
from sayso_gate.cards.letter import Letter
from sayso_gate.cards.text import ADDED, KEPT, REMOVED, block, counted, diff, visible
from sayso_gate.cards.writer import BodyWriter
from sayso_gate.detection.file_names import is_credential
from sayso_gate.kinds.tool_findings import Findings
from sayso_gate.shell import LONGEST
from sayso_gate.starter import tools
from sayso_gate.starter.facts import Facts

SHELLS = {f"tool.{tool}" for tool in tools.SHELLS}
_VERBS = {
    f"tool.{tool}": verb
    for verb, names in {
        "edit": tools.EDITS | tools.PATCHES,
        "write": tools.WRITES,
        "read": tools.READS,
        "search": tools.SEARCHES | tools.LISTS,
        "fetch": tools.FETCHES,
        "search the web": tools.WEB_SEARCHES,
    }.items()
    for tool in names
}
_ON_ONE_FILE = ("edit", "write", "read")
_FILE_FIELDS = ("file_path", "filePath", "notebook_path", "absolute_path", "dir_path", "path")
_FOLDER_FIELDS = {"tool.bash": "workdir", "tool.run_shell_command": "dir_path"}
_PATCH_HEAD = re.compile(r"^(\*\*\* (?:\w+ File|Move to): )(.+)", re.MULTILINE)
_PATCH_GUTTERS = {"+": ADDED, "-": REMOVED, " ": KEPT}
_OLD_AND_NEW = (("old_string", "new_string"), ("oldString", "newString"))
_URL_HOST = re.compile(r"https?://(?:[^/?#\s]*@)?([\w.:\[\]-]+)", re.IGNORECASE)
_MANY_LINES = 20
_MOST_FILES = 200  # of a patch, whose names are shortened
_MOST_COMPARED = 20  # edits of one call
_MOST_NAMED = 3  # paths outside the project


class _Call(msgspec.Struct, forbid_unknown_fields=True):
    input: Params
    cwd: str
    # These are the hook's own findings, for policies. They change nothing that runs.
    paths: list[str] = []
    removes: list[str] = []
    tool: str = ""  # its real name, where that is no valid action
    escalation: bool = False
    facts: Facts = Facts()


class _Edit(NamedTuple):
    old: str
    new: str
    rest: Params


def describe(action: Action, writer: BodyWriter) -> Description | None:
    try:
        call = msgspec.convert(action.params, _Call)
    except msgspec.ValidationError:
        return None
    if call.tool or not is_plain(call.cwd):
        return None
    card = _ToolCard(action.name, _in_its_folder(action.name, call), writer)
    match call.input:
        case {"command": str(line)} if action.name in SHELLS:
            return card.as_command(line)
        case {"command": str(patch)} if action.name == "tool.apply_patch":
            return card.as_patch(patch)
    return card.as_arguments()


def files_written(action: Action) -> list[str]:
    """By an edit, a write or a patch. What a shell line writes is not known."""
    if _VERBS.get(action.name) not in ("edit", "write"):
        return []
    match action.params:
        case {"input": {"command": str(patch)}}:
            named = [head[2] for head in islice(_PATCH_HEAD.finditer(patch), _MOST_FILES)]
        case {"input": dict(arguments)}:
            named = [each for each in map(arguments.get, _FILE_FIELDS) if isinstance(each, str)]
        case _:
            return []
    cwd = str(action.params.get("cwd", ""))
    return [Folders(cwd, cwd).whole(path[:LONGEST_PATH]) for path in named]


def hosts_fetched(action: Action) -> list[str]:
    """By the agent's own tool for fetching. Gemini's takes its URLs within a prompt."""
    arguments = action.params.get("input")
    if _VERBS.get(action.name) != "fetch" or not isinstance(arguments, dict):
        return []
    text = str(arguments.get("url") or arguments.get("prompt"))[:LONGEST_PATH]
    return [host.lower() for host in _URL_HOST.findall(text)]


def _in_its_folder(name: str, call: _Call) -> _Call:
    """Some agents' shells run in a folder that the call names, and not in the agent's own."""
    field = _FOLDER_FIELDS.get(name, "")
    folder = call.input.get(field) if field else None
    if not isinstance(folder, str) or folder.startswith("~"):
        return call
    cwd = Folders(call.cwd, call.cwd).whole(folder)
    return replace(call, input=_without(call.input, field), cwd=cwd) if is_plain(cwd) else call


@dataclass
class _ToolCard:
    name: str
    call: _Call
    writer: BodyWriter

    def as_command(self, line: str) -> Description:
        def lines() -> Iterator[str]:
            yield f"$ {self.writer.line(line)}"
            yield from self.writer.values(rest)

        rest, cwd = _without(self.call.input, "command"), self.call.cwd
        is_timed = type(rest.get("timeout")) is int
        timeout = f" · timeout {rest.pop('timeout')}" if is_timed else ""
        gist = line[:LONGEST_PATH].removeprefix(f"cd {cwd} && ")
        if "cd " not in gist and self._folders.holds(cwd):
            gist = gist.replace(f" {cwd}/", " ./")
        warnings = hazards.warnings_about(hazards.commands_in(line))
        described = self._described("run", self.writer.gist(gist), lines(), warnings, line)
        return described._replace(routine=described.routine + timeout)

    def as_patch(self, patch: str) -> Description:
        # Before any cut, so that a shorter name cannot make a cut patch pass for a whole one.
        patch = _PATCH_HEAD.sub(
            lambda head: head[1] + self._folders.short(head[2]), patch, _MOST_FILES
        )
        files = [head[2] for head in islice(_PATCH_HEAD.finditer(patch), _MOST_FILES)]
        lines = chain(
            self._patch_lines(patch), self.writer.values(_without(self.call.input, "command"))
        )
        warnings = _about_removing(patch.count("\n-"))
        subject = self.writer.gist(", ".join(files))
        return self._described("edit", subject, lines, warnings, patch)

    def as_arguments(self) -> Description:
        writer, verb = self.writer, _VERBS.get(self.name)
        if verb is None:
            arguments = self.call.input
            if letter := Letter.within(arguments):
                return self._described(self.name, letter.gist(writer), letter.lines(writer))
            return self._described(self.name, writer.gist_of(arguments), writer.values(arguments))
        field, path = self._file
        rest = _without(self.call.input, field) if path else self.call.input
        named = [rest.get(each) for each in ("pattern", "url", "query")]
        parts = [each[:LONGEST_PATH] for each in named if isinstance(each, str)]
        sought = "" if path and verb in _ON_ONE_FILE else ", ".join(parts)
        subject = writer.gist(" in ".join(filter(None, [sought, self._folders.short(path)])))
        lines = self._file_lines(verb, path, rest)
        files = {name: rest[name] for name in _FILE_FIELDS if name in rest}
        subject = subject or writer.gist_of(files or rest)
        return self._described(verb, subject, lines, self._about_changes(), path)

    def _described(
        self,
        verb: str,
        subject: str,
        lines: Iterable[str],
        warnings: Iterable[str] = (),
        spelt_out: str = "",
    ) -> Description:
        found = Findings(self.call.facts, self.writer, self._folders.short)
        body = chain(lines, self._where(spelt_out), found.lines())
        routine = f"the tool {self.name.removeprefix('tool.')}"
        warnings = chain(warnings, self._about_paths(), found.warnings())
        return Description(verb, subject, body, warnings, routine, (), self.call.cwd)

    def _file_lines(self, verb: str, path: str, rest: Params) -> Iterator[str]:
        writer = self.writer
        if path:
            yield f"{verb} {writer.path(self._folders.short(path))}"
        match rest:
            case {"content": str(content)} if verb == "write":
                yield from writer.values(_without(rest, "content"))
                yield from writer.contents(content, ADDED)
            case _ if edit := _as_edit(rest):
                yield from self._edit_lines(edit, closely=True)
            case {"edits": [*edits]} if edits and all(map(_as_edit, edits)):
                yield from writer.values(_without(rest, "edits"))
                for number, edit in enumerate(filter(None, map(_as_edit, edits)), 1):
                    yield f"change {number} of {len(edits)}:"
                    yield from self._edit_lines(edit, closely=len(edits) <= _MOST_COMPARED)
            case _:
                yield from writer.values(rest)

    def _edit_lines(self, edit: _Edit, *, closely: bool) -> Iterator[str]:
        yield from self.writer.values(edit.rest)
        yield from diff(self.writer.text(edit.old), self.writer.text(edit.new), closely=closely)

    def _patch_lines(self, patch: str) -> Iterator[str]:
        lines = self.writer.text(patch).removesuffix("\n").split("\n")
        for gutter, run in groupby(lines, lambda line: _PATCH_GUTTERS.get(line[:1])):
            if gutter:
                yield block("\n".join(line[1:] for line in run), gutter)
                continue
            for line in run:
                yield visible(line) if line.startswith(("*** ", "@@")) else block(line)

    def _where(self, spelt_out: str) -> Iterator[str]:
        yield f"in {self.writer.path(self._folders.start)}"
        # A link, a glob or a `~` can lead somewhere that the call's own words do not show.
        _, file = self._file
        if file and self.name in _VERBS:
            reached = self._outside if _VERBS[self.name] == "search" else self.call.paths
            named = self._folders.whole(file)
            hidden = [path for path in reached if path != named]
        else:
            start = spelt_out[:LONGEST]
            hidden = [path for path in self._outside if path not in start]
        for path in hidden[:_MOST_NAMED]:
            yield f"may reach {self.writer.path(self._folders.short(path))}"
        if len(hidden) > _MOST_NAMED:
            yield f"may reach {counted(len(hidden) - _MOST_NAMED, 'more path')}"

    def _about_changes(self) -> Iterator[str]:
        given = self.call.input.get("edits")
        edits = [
            *filter(None, map(_as_edit, given if isinstance(given, list) else [self.call.input]))
        ]
        gone = (Counter(edit.old.split("\n")) - Counter(edit.new.split("\n")) for edit in edits)
        yield from _about_removing(sum(lines.total() for lines in gone))
        if any(edit.rest.get("replace_all") or edit.rest.get("replaceAll") for edit in edits):
            yield "Replaces every match."

    def _about_paths(self) -> Iterator[str]:
        if self.call.escalation:
            yield "Goes past the agent's own sandbox or permission rules."
        if self.call.removes:
            yield hazards.DELETES
        if any(map(is_credential, self.call.paths)):
            yield hazards.CREDENTIAL
        if self._outside and self.name not in SHELLS:
            yield "Outside the project."

    @cached_property
    def _outside(self) -> list[str]:
        usual = ("/dev/null", self.call.cwd)
        return [p for p in self.call.paths if p not in usual and not self._folders.holds(p)]

    @cached_property
    def _file(self) -> tuple[str, str]:
        """The argument that names a file or a folder, and its value. None if several do."""
        given = ((field, self.call.input.get(field)) for field in _FILE_FIELDS)
        named = [(field, path) for field, path in given if path and isinstance(path, str)]
        return named[0] if len(named) == 1 else ("", "")

    @cached_property
    def _folders(self) -> Folders:
        cwd = self.call.cwd
        project = project_of(cwd, self.writer.project)
        # Only where nothing in the call is relative to its own folder.
        is_whole = _VERBS.get(self.name) in _ON_ONE_FILE and is_plain(self._file[1])
        return Folders(project if is_whole else cwd, project)


def _as_edit(value: object) -> _Edit | None:
    if not isinstance(value, dict):
        return None
    for old, new in _OLD_AND_NEW:
        if isinstance(value.get(old), str) and isinstance(value.get(new), str):
            default = ["replace_all"] if value.get("replace_all") is False else []
            return _Edit(value[old], value[new], _without(value, old, new, *default))
    return None


def _about_removing(lines: int) -> Iterator[str]:
    if lines >= _MANY_LINES:
        yield f"Replaces {lines:,} lines."


def _without(arguments: Params, *names: str) -> Params:
    return {name: value for name, value in arguments.items() if name not in names}
