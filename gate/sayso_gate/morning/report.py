"""A report as its channel gets it. Every line is masked, and is safe to show as one line."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple

MOST_LINES = 6  # of a section


class Section(NamedTuple):
    title: str  # the gate's own words
    lines: Sequence[str]  # the first of them, which may hold an agent's text
    total: int


class MorningReport(NamedTuple):
    title: str  # the same in every attempt to send it
    due_at: datetime
    sections: Sequence[Section]

    def text(self, lay_out: Callable[[str, str], str], fits: Callable[[str], bool]) -> str:
        """With as many lines as fit. `lay_out` makes a section from its title and its lines."""
        for most in range(MOST_LINES, -1, -1):
            text = "\n".join(lay_out(*_shortened(each, most)) for each in self.sections)
            if fits(text):
                break
        return text


def _shortened(section: Section, most: int) -> tuple[str, str]:
    lines = section.lines[:most]
    more = [f"and {section.total - len(lines):,} more"] * (0 < len(lines) < section.total)
    return f"{section.title}: {section.total:,}", "\n".join([*lines, *more])
