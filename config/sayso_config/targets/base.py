"""What every type of target has."""

import json
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import asdict
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from sayso_config.consenting import NeedsConsent
from sayso_config.targets.proposed import Proposed
from sayso_config.targets.slots import Content, Shape, Static, require_static
from sayso_config.values import Duration, SecretRef, Table, Url
from sayso_gate.action import Params
from sayso_gate.errors import Refusal
from sayso_gate.target import Editable

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

    from sayso_config.schema import Config

Fixed = BeforeValidator(require_static)
FixedUrl = Annotated[Url, Fixed]
Credential = Annotated[SecretRef, Fixed]


def _valid_schema(schema: dict[str, Any]) -> dict[str, Any]:
    from jsonschema import Draft202012Validator, SchemaError  # slow, and seldom needed

    try:
        json.dumps(schema)
        Draft202012Validator.check_schema(schema)
    except TypeError:
        raise ValueError("JSON has no dates or times: write this one in quotes") from None
    except SchemaError as error:
        raise ValueError(f"this is not a JSON Schema: {error.message}") from None
    return schema


Schema = Annotated[dict[str, Any], AfterValidator(_valid_schema)]


def schema_problem(schema: dict[str, Any], value: object) -> str | None:
    """Where and how a value fails a schema, without repeating the value."""
    from jsonschema import Draft202012Validator
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    try:
        # With an empty registry, no $ref is ever fetched.
        formats = Draft202012Validator.FORMAT_CHECKER
        validator = Draft202012Validator(schema, registry=Registry(), format_checker=formats)
        error = next(validator.iter_errors(value), None)
    except Unresolvable:
        return ": the target's schema has a $ref that leads nowhere"
    if error is None:
        return None
    rule = json.dumps({str(error.validator): error.validator_value})
    return f"{error.json_path[1:100]}: it must fit {rule[:300]}"


class TargetTable(NeedsConsent):
    type: str  # its provider's name
    deadline: Duration = timedelta(minutes=10)
    params: Schema | None = None

    @property
    def repeat_window(self) -> timedelta:
        return timedelta()

    @property
    def choosing_params(self) -> frozenset[str]:
        return frozenset(s.param for s in _slots(self) if isinstance(s, Static) and s.param)

    @property
    def takes_recipients(self) -> bool:
        """Whether an agent may propose addresses that the operator has not listed."""
        return any(isinstance(slot, Proposed) for slot in _slots(self))

    def proposed_recipients(self, params: Params) -> list[str]:
        slots = [slot for slot in _slots(self) if isinstance(slot, Proposed)]
        return [address for slot in slots for address in slot.addresses(params)]

    @property
    def editables(self) -> tuple[Editable, ...]:
        """The boxes in which a person edits its message. With none, they edit the params."""
        return ()

    @property
    @abstractmethod
    def credentials(self) -> list[str]:
        """The references of the only secrets that it is given."""

    @abstractmethod
    def reaches_cards(self, config: "Config") -> bool:
        """Whether it could post where approval cards appear, and so forge one or answer one."""

    @abstractmethod
    def render(self, params: Params) -> "DataclassInstance":
        """The message that the card shows and the adapter sends."""

    def preview(self, params: Params) -> Params:
        if self.params and (problem := schema_problem(self.params, params)):
            raise Refusal("invalid", f"params{problem}")
        shown = asdict(self.render(params), dict_factory=_without_unused)
        used = used_names(self)
        if ignored := {name: value for name, value in params.items() if name not in used}:
            shown["not_sent"] = ignored
        return shown


def _without_unused(fields: list[tuple[str, Any]]) -> Params:
    """A send that waits must read the same after an upgrade has added an optional field."""
    return {name: value for name, value in fields if value is not None}


def used_names(table: Table) -> set[str]:
    return {name for slot in _slots(table) for name in slot.names}


def _slots(table: Table) -> Iterator[Static | Content | Proposed]:
    for _, value in table:
        if isinstance(value, Static | Content | Proposed):
            yield value
        elif isinstance(value, Shape):
            yield from value.slots
        elif isinstance(value, Table):
            yield from _slots(value)
