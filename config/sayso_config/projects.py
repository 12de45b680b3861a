"""`[[projects]]`: the folders in which the built-in starter policy judges an agent's tool calls."""

import posixpath
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from sayso_config.values import Name, Table
from sayso_gate.starter.verdict import Project


def _absolute(path: str) -> str:
    if not path.startswith("/") or ".." in path.split("/"):
        raise ValueError('write a whole path with no `~` or `..`, such as "/home/ana/shop"')
    return posixpath.normpath("/" + path.lstrip("/"))


def _exact(path: str) -> str:
    """A private path that names nothing would protect nothing, and nobody would notice."""
    if "*" in path:
        raise ValueError("name each file or folder in full, since `*` is not a wildcard here")
    if path != path.rstrip():
        raise ValueError("remove the space at the end of the path")
    return path


AbsolutePath = Annotated[str, AfterValidator(_absolute)]


class ProjectTable(Table):
    agent: Name
    folder: AbsolutePath
    allow_tests: Annotated[bool, Field(strict=True)] = False
    private: tuple[Annotated[AbsolutePath, AfterValidator(_exact)], ...] = ()

    @model_validator(mode="after")
    def _is_not_private(self) -> Self:
        if path := next(filter(self._lies_in, self.private), None):
            raise ValueError(f"the folder lies in {path}, which is private; move the project")
        return self

    @property
    def key(self) -> tuple[str, str]:
        """What no two entries share."""
        return self.agent, self.folder

    def project(self, gates_own: Iterable[str]) -> Project:
        return Project(self.folder, self.allow_tests, self.private_with(gates_own))

    def private_with(self, more: Iterable[str]) -> tuple[str, ...]:
        """Less any path that holds the whole project."""
        return tuple(dict.fromkeys(p for p in (*self.private, *more) if not self._lies_in(p)))

    def _lies_in(self, path: str) -> bool:
        return PurePosixPath(self.folder).is_relative_to(path)


def repeated(projects: Iterable[ProjectTable]) -> Iterator[str]:
    numbers: dict[tuple[str, str], int] = {}
    for number, entry in enumerate(projects, 1):
        if (first := numbers.setdefault(entry.key, number)) != number:
            yield f"projects[{number}]: projects[{first}] has the same agent and folder; remove one"
