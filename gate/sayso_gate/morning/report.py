"""A report as its channel gets it. Every line is masked, and is safe to show as one line."""

from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import product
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
        """`lay_out` makes a section from its title and its lines.

        Every section has its count. Then they take turns to add a line, as long as one fits.
        """

        def showing(counts: list[int]) -> str:
            shortened = map(_shortened, self.sections, counts)
            return "\n".join(lay_out(title, lines) for title, lines in shortened)

        counts = [0] * len(self.sections)
        for _, place in product(range(MOST_LINES), range(len(counts))):
            counts[place] += 1
            if not fits(showing(counts)):
                counts[place] -= 1
        return showing(counts)


def _shortened(section: Section, most: int) -> tuple[str, str]:
    lines = section.lines[:most]
    more = [f"and {section.total - len(lines):,} more"] * (0 < len(lines) < section.total)
    return f"{section.title}: {section.total:,}", "\n".join([*lines, *more])
