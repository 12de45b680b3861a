"""The form in which a person edits a request, where its params are those of an email."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from sayso_gate.action import Params
from sayso_gate.cards.text import unescaped, visible
from sayso_gate.errors import Refusal
from sayso_gate.params import parse_json, without_credentials
from sayso_gate.target import Editable


class Field(NamedTuple):
    """One box of the form. Its texts are safe to show, as a card's are."""

    name: str  # for the form, and for `edited_params`
    label: str
    value: str
    choices: tuple[str, ...]  # if there are any, it takes one of them only
    is_long: bool  # it takes several lines
    is_optional: bool = False


def fields_of(editables: Sequence[Editable], params: Params) -> tuple[Field, ...]:
    return tuple(
        Field(
            each.name,
            each.label,
            _shown(each, params),
            (*each.choices.values(),),
            each.is_long,
            each.is_optional,
        )
        for each in editables
    )


def edited_params(
    editables: Sequence[Editable], params: Params, typed: Mapping[str, str]
) -> Params:
    """The params with what a person typed. A box that was left alone changes nothing."""
    edited = dict(params)
    for each in editables:
        if each.name not in typed:
            raise Refusal("invalid", f"{each.label} is missing from the edit. Open it again.")
        text = typed[each.name].replace("\r\n", "\n")  # as browsers end lines
        if text == _shown(each, params):
            continue
        if each.is_optional and not text.strip():
            edited.pop(each.param, None)
            continue
        value = _value(each, text, params.get(each.param))
        if each.param:
            edited[each.param] = value
    return edited


def _shown(editable: Editable, params: Params) -> str:
    value = params.get(editable.param, "") if editable.param else ""
    if value is None:
        return ""
    if editable.choices:
        return editable.choices.get(value, "")
    if isinstance(value, list):  # of addresses
        value = ", ".join(value)
    if not isinstance(value, str):
        return str(value).lower()  # a number or a boolean
    return visible(value, "\n", "\t") if editable.is_long else visible(value)


def _value(editable: Editable, text: str, before: object) -> object:
    if editable.choices:
        for name, choice in editable.choices.items():
            if text.strip().lower() in (choice.lower(), name.lower() or None):
                return name
        allowed = " or ".join(editable.choices.values())
        raise Refusal("invalid", f"{editable.label}: this target takes only {allowed}.")
    if not text.strip():
        raise Refusal("invalid", f"{editable.label} is empty. Fill it in, or deny the request.")
    text = unescaped(text)
    raw = without_credentials(text.encode(errors="surrogatepass"))
    if isinstance(before, list) or (editable.is_list and "," in text):
        return [each.strip() for each in text.split(",") if each.strip()]
    if editable.is_list:
        return text.strip()
    if not isinstance(before, str):
        with suppress(Refusal):
            return parse_json(raw)
    return text
