"""The steps that the set-up of every channel shares."""

import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

import click

from sayso_config.editing import table
from sayso_config.schema import Config
from sayso_gate.permission import APPROVE
from sayso_gate.principal import Kind

person_option = click.option(
    "--name", default="owner", show_default=True, help="Who you are under [principals]."
)


class Setup(Protocol):
    """What `saysod` lends to a provider's verbs. Each is passed one as its first argument."""

    @property
    def config_file(self) -> Path: ...

    def create_home(self) -> None: ...
    def load(self) -> Config: ...
    def editing(self) -> AbstractContextManager[dict[str, Any]]: ...
    def resolve_secret(self, reference: str) -> str: ...
    def reload(self) -> None: ...

    def store_secret(self, name: str, value: str) -> str:
        """Keeps a secret in the private home, and returns the reference that the config holds."""

    def trial_request(self) -> None:
        """Sends a request that does nothing, and raises unless a person approves it."""


def ask_for_secret(label: str) -> str:
    """Never an option: arguments show in `ps` and in the shell's history."""
    return str(click.prompt(label, hide_input=sys.stdin.isatty(), err=True)).strip()


def require_approver(config: Config, name: str) -> None:
    """Before anyone is sent to their phone. A new name is fine: it will become an approver."""
    person = config.principals.get(name)
    if person and not (person.kind is Kind.HUMAN and APPROVE in config.capabilities_of(name)):
        raise click.ClickException(
            f"`{name}` is not a human whose roles hold {APPROVE}. Choose another name, "
            f"or change [principals.{name}]."
        )


def approver_table(document: dict[str, Any], name: str) -> dict[str, Any]:
    """The person's table in a config that is being edited, made if the name is new."""
    people = table(document, "principals")
    if name not in people:
        table(document, "roles").setdefault("approver", [APPROVE])
        people[name] = {"kind": Kind.HUMAN.value, "roles": ["approver"]}
    return table(people, name)
