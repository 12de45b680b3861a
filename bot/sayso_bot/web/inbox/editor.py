"""The fields in which an approver edits a request, and the edit that they add up to."""

import re
from collections.abc import Mapping

from sayso_gate.action import Params
from sayso_gate.auth import hash_secret
from sayso_gate.cards.card import Card
from sayso_gate.cards.editing import Field
from sayso_gate.cards.text import editable
from sayso_gate.errors import Refusal
from sayso_gate.params import parse_params

PARAMS = "params"  # the name of the one field for JSON, and the start of every other field's


def fields(card: Card) -> list[Field]:
    named = [field._replace(name=f"{PARAMS}.{field.name}") for field in card.fields]
    return named or [
        Field(PARAMS, "Params, as JSON", editable(card.request.action.params), (), is_long=True)
    ]


def fingerprint(text: str) -> str:
    """A form sends back that of each field as shown, which tells a typed one from the rest."""
    return hash_secret(re.sub(r"\r\n?", "\n", text))[:16]  # as a browser reads line breaks


def typed_in(form: Mapping[str, str]) -> dict[str, str]:
    return {
        name: text
        for name, text in form.items()
        if name.startswith(PARAMS) and fingerprint(text) != form.get(f"shown.{name}")
    }


def edited_params(card: Card, typed: Mapping[str, str]) -> Params:
    if PARAMS in typed:
        if not typed[PARAMS].strip():
            raise Refusal("invalid", "The editor is empty. Write the params, or undo your edit.")
        return parse_params(typed[PARAMS])
    texts = {field.name: field.value for field in card.fields}
    changes = {name.removeprefix(f"{PARAMS}."): text for name, text in typed.items()}
    if not changes.keys() <= texts.keys():
        raise Refusal("invalid", f"This edit no longer fits the request. {card.status_line}")
    return card.edited_params(texts | changes)
