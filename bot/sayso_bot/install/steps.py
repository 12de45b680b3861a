"""A plan is a list of steps. Each says what it will do, and can be done again after a failure."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol


class Step(Protocol):
    def apply(self) -> None: ...


@dataclass(frozen=True, slots=True)
class Do:
    text: str
    action: Callable[[], object]

    def __str__(self) -> str:
        return self.text

    def apply(self) -> None:
        self.action()
