"""What a tool call's card says of the hook's findings: the text that is lost, and any script."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from sayso_gate.cards.text import REMOVED, block, counted
from sayso_gate.cards.writer import BodyWriter
from sayso_gate.starter.facts import Facts, Place

_MOST_FILES = 5


@dataclass
class Findings:
    facts: Facts
    writer: BodyWriter
    short: Callable[[str], str]

    def warnings(self) -> Iterator[str]:
        if lost := {place.path: place.lost.lines for place in self._places if place.lost}:
            yield f"Loses {counted(sum(lost.values()), 'line')} of which there is no other copy."
        if any(place.shows for place in self._places):
            yield "May show a credential."
        if any(place.steering or place.loaded_by for place in self._places):
            yield "Changes the settings or instructions of an agent, git or a shell."

    def lines(self) -> Iterator[str]:
        described = {
            (place.path, bool(place.script)): lines
            for place in self._places
            if (lines := [*self._about(place)])
        }
        for lines in list(described.values())[:_MOST_FILES]:
            yield from lines
        if len(described) > _MOST_FILES:
            yield f"and the like for {counted(len(described) - _MOST_FILES, 'more file')}"

    def _about(self, place: Place) -> Iterator[str]:
        name = self._name(place.path)
        if lost := place.lost:
            size = counted(lost.size, "byte")
            yield f"loses {counted(lost.lines, 'line')} of {name} ({size}), which git does not hold"
            if lost.start:
                yield block(self.writer.text(lost.start), REMOVED)
        for path in place.shows:
            yield f"may show {self._name(path)}"
        if place.credential and place.credential.rstrip("/") != place.path:
            yield f"{name} is the same as {self._name(place.credential)}"
        if (script := place.script) and script.size and script.text is not None:
            is_whole = len(script.text.encode()) >= script.size
            yield f"{name} holds:" if is_whole else f"{name} ({script.size:,} bytes) starts:"
            yield block(self.writer.text(script.text).removesuffix("\n"))

    def _name(self, path: str) -> str:
        return self.writer.path(self.short(path))

    @cached_property
    def _places(self) -> list[Place]:
        return [place for answer in self.facts.answers.values() for place in answer]
