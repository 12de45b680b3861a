"""What a call's use of one file or folder needs a person for."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from sayso_gate.cards.folders import is_within
from sayso_gate.offer import Draft
from sayso_gate.programs.step import Target, Use
from sayso_gate.starter import drafts, names
from sayso_gate.starter.drafts import draft
from sayso_gate.starter.facts import Facts, Place, about_file
from sayso_gate.starter.tools import CHANGES, FileUse
from sayso_gate.starter.verdict import Need

_TEMP_FOLDERS = ("/tmp", "/private/tmp")


@dataclass(frozen=True)
class Files:
    facts: Facts
    private: tuple[str, ...]

    def needs_of(self, use: FileUse) -> Iterator[Need]:
        target, places = use.target, self.places_of(use)
        if places is None:
            yield from self.by_name([posixpath.normpath(target.path)])
            yield Need("The hook could not look at all that it uses.", "unchecked files")
            return
        if _singles_out_credentials(target):
            yield Need("It looks for credentials.", "credentials", guarded=(target.path,))
        for place in places:
            if guarded := list(self._guarded(place, target)):
                yield from guarded
            elif place.is_option:
                yield Need("A file's name could be taken for an option or a glob.", place.path)
            elif target.use in CHANGES:
                yield from self._changing(place, use)
            elif target.use not in (Use.RUN, Use.MENTION):
                yield from self._reading(place, target)

    def places_of(self, use: FileUse) -> list[Place] | None:
        return self.facts.answer(about_file(use))

    def by_name(self, paths: Iterable[str]) -> Iterator[Need]:
        """For paths of which nothing more is known."""
        for path in paths:
            if self._is_private(path) or names.is_credential("/".join(path.split("/")[-2:])):
                yield self.secret(path)

    def outside(self, place: Place, *, is_change: bool) -> Iterator[Need]:
        if (place.project or place.is_scratch or self._is_plan(place)) and not place.is_elsewhere:
            return
        if not is_change and names.is_library(self._short(place.path)):
            return
        yield Need(
            f"`{self._short(place.path)}` is outside the project.",
            place.folders[0] if place.folders else place.path,
            drafts.for_outside(place, self.facts.home, is_change=is_change),
            wider=() if place.is_elsewhere else (*drafts.around(place.path, is_change=is_change),),
        )

    def _reading(self, place: Place, target: Target) -> Iterator[Need]:
        for need in self.outside(place, is_change=False):
            if target.use is Use.LIST and place.path in _TEMP_FOLDERS:
                yield replace(need, drafts=(draft(f"list the names in `{place.path}`", "list"),))
            else:
                yield need

    def _guarded(self, place: Place, target: Target) -> Iterator[Need]:
        if place.credential or self._is_private(place.path):
            is_private = self._is_private(place.credential)
            yield self.secret(place.credential if is_private else place.path)
        elif target.use is Use.DELETE and place.project:
            yield from (self.secret(each) for each in self.private if is_within(each, place.path))
        yield from map(self.secret, place.shows)

    def secret(self, path: str) -> Need:
        if self._is_private(path):
            why = f"`{self._short(path)}` belongs to sayso, and no agent may use it."
            return Need(why, path, guarded=(path,), is_denied=True)
        return Need(f"`{self._short(path)}` may hold a credential.", path, guarded=(path,))

    def _changing(self, place: Place, use: FileUse) -> Iterator[Need]:
        path, name = place.path, f"`{self._short(place.path)}`"
        is_plan = self._is_plan(place)
        if place.steering and not is_plan:
            yield Need(f"{name} steers an agent, git or a shell.", path, self._to_instruct(place))
        elif place.loaded_by:
            yield Need(f"{name} may be loaded or run by {place.loaded_by}.", path)
        elif place.is_hard_link:
            yield Need(f"{name} is also another file, by a hard link.", path)
        elif (place.runs_later or place.named_in) and not is_plan:
            yield Need(f"{name} may be loaded or run later.", path, self._to_change(place))
        if place.lost:
            yield Need(f"{name} holds text of which there is no other copy.", path)
        elif use.target.use is Use.DELETE and not use.is_moved:
            yield from self._deleting(place, use.target)
        elif use.target.use is Use.OVERWRITE and place.is_folder:
            yield Need(f"It may replace the files in {name}.", path)
        yield from self.outside(place, is_change=True)

    def _to_instruct(self, place: Place) -> tuple[Draft, ...]:
        is_only_that = place.steering == place.path and not (place.loaded_by or place.is_hard_link)
        is_prose = place.project and names.only_instructs(place.path.removeprefix(place.project))
        may = f"change `{self._short(place.path)}` (its own instructions)"
        return (draft(may, "instruct", place.path),) if is_only_that and is_prose else ()

    def _to_change(self, place: Place) -> tuple[Draft, ...]:
        """The file and, if only its folder's name marks it, all of that folder."""
        paths = [place.path]
        if place.project and place.runs_later == place.path and not place.named_in:
            below = place.path.removeprefix(place.project)
            if below != place.path and (found := re.match(r"(?:/[^/.][^/]*)*/\.[^/]+", below)):
                paths.append(place.project + found[0])
        return tuple(
            draft(f"change `{self._short(each)}` (which other tools may run)", "change", each)
            for each in dict.fromkeys(paths)
        )

    def _deleting(self, place: Place, target: Target) -> Iterator[Need]:
        if place.is_scratch and (place.is_folder or target.is_recursive):
            may = "delete the folders that it made in the temp folder"
            yield Need("It deletes a folder.", "rm", (draft(may, "delete scratch"),))
        elif place.is_folder or target.is_recursive:
            yield Need("It deletes a folder.", "rm")
        elif not place.is_own:
            may = "delete files that are empty, or that git holds unchanged"
            yield Need("It deletes a file.", "rm", (draft(may, "delete"),))

    def _is_plan(self, place: Place) -> bool:
        """Claude Code keeps the plans of its plan mode here."""
        folder, name = posixpath.split(place.path)
        return (
            folder == f"{self.facts.home}/.claude/plans"
            and name.endswith(".md")
            and not (names.is_instructions(name))
        )

    def _is_private(self, path: str) -> bool:
        return any(is_within(path.casefold(), each.casefold()) for each in self.private)

    def _short(self, path: str) -> str:
        return drafts.short(path, self.facts.home)


def _singles_out_credentials(target: Target) -> bool:
    globs = target.search.includes if target.search else ()
    return any(names.is_credential(glob.replace("*", "")) for glob in globs)
