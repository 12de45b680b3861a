"""A plan is a list of steps. Each says what it will do, and can be done again after a failure."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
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


def delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()
