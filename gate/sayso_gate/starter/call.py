"""A tool call as the steps that it runs and the files that it uses."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from sayso_gate.action import Action, Params
from sayso_gate.programs.line import steps_of
from sayso_gate.programs.step import Kind, Step, Target, Use
from sayso_gate.starter import facts, revisions, tools
from sayso_gate.starter.facts import Question
from sayso_gate.starter.tools import FileUse

MOST_QUESTIONS = 200


class Part(NamedTuple):
    step: Step | None  # None for a tool that is not a shell
    uses: list[FileUse]

    @property
    def folders(self) -> tuple[str, ...]:
        """Where it runs, if that matters beyond the files that it names."""
        step = self.step
        only_uses_files = step and step.kind in (Kind.READS, Kind.CHANGES_FILES, Kind.SPLITS_NAMES)
        return step.folders if step and (step.runs_git or not only_uses_files) else ()


class ToolCall(NamedTuple):
    tool: str
    arguments: Params
    cwd: str
    parts: list[Part]  # none for a tool that is neither a shell nor for files

    @classmethod
    def of(cls, action: Action, home: str) -> "ToolCall | None":
        tool = str(action.params.get("tool") or action.name.partition(".")[2])
        match action.params:
            case {"input": dict(arguments), "cwd": str(cwd)} if cwd.startswith("/"):
                return cls(tool, arguments, cwd, _parts(tool, arguments, cwd, home))
        return cls(tool, {}, "/", []) if tool in tools.HARMLESS else None

    def questions(self) -> dict[str, Question]:
        found = {facts.key_of(each): each for each in self._questions()}
        return found if len(found) <= MOST_QUESTIONS else {}

    def _questions(self) -> Iterator[Question]:
        if self.tool not in tools.HARMLESS:
            yield about_cwd(self.cwd)
        for part in self.parts:
            yield from map(facts.about_file, part.uses)
            if step := part.step:
                yield from (facts.about_folder(folder, step) for folder in part.folders)


def about_cwd(cwd: str) -> Question:
    return {"use": "start", "path": cwd}


def _parts(tool: str, arguments: Params, cwd: str, home: str) -> list[Part]:
    if tool in tools.SHELLS and isinstance(line := arguments.get("command"), str):
        folder = tools.shell_folder(tool, arguments, cwd)
        if folder is None or "%" in folder.removeprefix(cwd):  # some agents decode that
            return []
        if patched := tools.patch_in(line, folder, home):
            return [Part(None, patched)]
        steps = steps_of(line, folder, home)
        return [Part(step, [_use(each, step, steps) for each in step.targets]) for step in steps]
    uses = tools.file_uses(tool, arguments, cwd, home)
    return [] if uses is None else [Part(None, uses)]


def _use(target: Target, step: Step, line: Sequence[Step]) -> FileUse:
    sources = {source.path for each in step.targets for source in each.sources}
    is_move = any(each.use is Use.DELETE and each.path in sources for each in step.targets)
    # The facts date from before the line, so what it changes may not be skipped as it was.
    if target.search and any(_may_change_ignoring(each) for each in line):
        search = replace(target.search, skips_hidden=False, skips_ignored=False, tracked_only=False)
        target = replace(target, search=search)
    elif target.search and any(map(_may_change_history, line)):
        target = replace(target, search=replace(target.search, tracked_only=False))
    if target.use is Use.STAGE and any(map(_changes_an_ignore_file, line)):
        return FileUse(replace(target, use=Use.READ))
    if target.use in (Use.HISTORY, Use.STAGE):
        is_here = posixpath.normpath(target.path) in map(posixpath.normpath, step.folders)
        history = None if any(map(_may_change_history, line)) else revisions.shown_by(step.words)
        return FileUse(target, is_whole_repository=is_here, history=history)
    if target.cuts:
        return FileUse(target, edits=((target.cuts, "", True),))
    return FileUse(target, is_moved=is_move and (bool(target.sources) or target.use is Use.DELETE))


def _may_change_history(step: Step) -> bool:
    only_stages = not step.runs_hooks and any(each.use is Use.STAGE for each in step.targets)
    return step.runs_git and step.kind is not Kind.READS and not only_stages


def _may_change_ignoring(step: Step) -> bool:
    changed = (each for each in step.targets if each.use in tools.CHANGES)
    return any(each.path.endswith("ignore") or each.is_glob or each.sources for each in changed)


def _changes_an_ignore_file(step: Step) -> bool:
    changed = [each for each in step.targets if each.use in tools.CHANGES]
    return any(
        each.path.casefold().endswith("ignore")
        or (each.is_glob and posixpath.basename(each.path).startswith((".", "[")))
        for each in (*changed, *(source for one in changed for source in one.sources))
    )
