"""The form in which a request is edited, and the edits that the gate has refused."""

from collections.abc import Sequence
from typing import NamedTuple

from sayso_adapters.discord.markup import size
from sayso_gate.action import Params
from sayso_gate.approval.choices import Choice
from sayso_gate.cards.card import Card
from sayso_gate.cards.text import editable
from sayso_gate.params import parse_params

FORM_LENGTH = 4000
_MOST_BOXES = 5
_MOST_DRAFTS = 100


class Box(NamedTuple):
    label: str
    value: str = ""
    is_long: bool = True
    hint: str = ""
    is_optional: bool = False


def boxes(card: Card) -> list[Box]:
    """None unless all of it fits in Discord's form."""
    if Choice.EDIT not in card.choices:
        return []
    found = [
        Box(each.label, each.value, each.is_long, " or ".join(each.choices), each.is_optional)
        for each in card.fields
    ] or [Box("Params", editable(card.request.action.params))]
    fits = len(found) <= _MOST_BOXES and all(size(box.value) <= FORM_LENGTH for box in found)
    return found if fits else []


def typed_params(card: Card, typed: Sequence[str]) -> Params:
    if not card.fields:
        return parse_params("".join(typed))
    # Discord trims each box, even one that was left alone.
    texts = {
        field.name: field.value if text.strip() == field.value.strip() else text
        for field, text in zip(card.fields, typed, strict=False)
    }
    return card.edited_params(texts)


class Drafts:
    """Discord closes a form for good when it is submitted, so a refused edit is kept here.

    They stay in memory: a draft may hold a secret, which nothing would erase from the store.
    """

    def __init__(self) -> None:
        self._typed: dict[tuple[str, str], Sequence[str]] = {}

    def keep(self, card: Card, typed: Sequence[str]) -> None:
        self.drop(card)
        self._typed[_key(card)] = typed
        if len(self._typed) > _MOST_DRAFTS:
            del self._typed[next(iter(self._typed))]

    def drop(self, card: Card) -> None:
        self._typed.pop(_key(card), None)

    def of(self, card: Card) -> Sequence[str]:
        return self._typed.get(_key(card), ())


def _key(card: Card) -> tuple[str, str]:
    return card.reader.name, card.request.id
