"""A file of [[policies]] and [[projects]], and how `saysod policy add` works it into the config."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import click
import tomlkit

from sayso_adapters.config_file import parse
from sayso_config import old_starter
from sayso_config.projects import ProjectTable

Tables = list[dict[str, Any]]

_HEADER = re.compile(r"\s*\[\[?\s*([A-Za-z_][\w-]*)\s*([.\]]).*\s*")


@dataclass(frozen=True)
class Addition:
    """What would change in one text of the config."""

    policies: Tables
    projects: Tables
    replaced: set[int]  # the numbers of the old starter rules that go
    rest: str  # the text without them

    def __bool__(self) -> bool:
        return bool(self.policies or self.projects or self.replaced)

    @property
    def new_tables(self) -> dict[str, Tables]:
        both = {"projects": self.projects, "policies": self.policies}
        return {name: tables for name, tables in both.items() if tables}

    def apply(self, rest: dict[str, Any]) -> None:
        for policy in self.policies:
            _tables(rest, "policies").append(policy)
        for project in self.projects:
            key, entries = ProjectTable(**project).key, _tables(rest, "projects")
            if same := [each for each in entries if ProjectTable(**each.unwrap()).key == key]:
                same[0].update(project)
            else:
                entries.append(project)


@dataclass(frozen=True)
class PolicyFile:
    policies: Tables
    projects: Tables

    @classmethod
    def read(cls, file: BinaryIO) -> "PolicyFile":
        try:
            found = tomllib.loads(file.read().decode("utf-8-sig"))
        except ValueError as error:
            raise click.ClickException(f"The file is not valid UTF-8 TOML: {error}.") from None
        are_tables = all(
            isinstance(tables, list) and all(isinstance(each, dict) for each in tables)
            for tables in found.values()
        )
        if not (found and are_tables and found.keys() <= {"policies", "projects"}):
            raise click.ClickException(
                "The file must hold [[policies]] or [[projects]] tables and nothing else."
            )
        return cls(found.get("policies", []), found.get("projects", []))

    def addition_to(self, text: str, path: Path) -> Addition:
        before, tables = parse(text, path), tomllib.loads(text)
        tables["policies"] = [*tables.get("policies", []), *self.policies]
        merged = parse(tomlkit.dumps(tables | {"projects": self.projects}), path)
        policies = [
            policy
            for number, policy in enumerate(self.policies, len(before.policies))
            if merged.policies[number] not in merged.policies[:number]
        ]

        # No path stops being private because an install did not know of it.
        earlier = {entry.key: entry for entry in before.projects}
        old = old_starter.old_rules(before.policies).values()
        projects = []
        for entry in merged.projects:
            if entry.agent not in before.principals:
                raise click.ClickException(f"projects: `{entry.agent}` is not under [principals].")
            denied = (path for rule in old if rule.agent == entry.agent for path in rule.private)
            private = entry.private_with([*earlier.get(entry.key, entry).private, *denied])
            project = entry.model_dump() | {"private": sorted(private)}
            if ProjectTable(**project) != earlier.get(entry.key):
                projects.append(project)

        replaced = old_starter.replaced_by(before.policies, {each.key for each in merged.projects})
        rest = _without_policies(text, replaced)
        kept = tuple(rule for n, rule in enumerate(before.policies, 1) if n not in replaced)
        if replaced and parse(rest, path).policies != kept:
            raise click.ClickException(
                f"{path} has old starter rules that are not laid out as [[policies]] tables. "
                "Remove them by hand (`saysod check` names them), and run this again."
            )
        return Addition(policies, projects, replaced, rest)


def _tables(document: dict[str, Any], name: str) -> Any:
    if name not in document:
        document[name] = tomlkit.aot()
    return document[name]


def _without_policies(text: str, numbers: set[int]) -> str:
    """Line by line, since tomlkit would drop the comments that follow a table along with it."""
    kept: list[str] = []
    number, is_dropped = 0, False
    for line in text.splitlines(keepends=True):
        if header := _HEADER.fullmatch(line):
            number += header.groups() == ("policies", "]")
            is_dropped = header[1] == "policies" and number in numbers
        is_one_gap = not line.strip() and kept and kept[-1].strip()
        if not is_dropped or is_one_gap or line.lstrip().startswith("#"):
            kept.append(line)
    return "".join(kept)
