"""A question or a notice: words for a person, which nobody can approve and which yield no token."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sayso_gate.action import Action, Params, Purpose
from sayso_gate.cards.description import Description
from sayso_gate.cards.masking import masked
from sayso_gate.cards.text import GUTTER, visible
from sayso_gate.cards.writer import BodyWriter
from sayso_gate.errors import Refusal
from sayso_gate.kinds.plain import Demands, RequestKind

LONGEST_QUESTION = 4000
LONGEST_NOTICE = 6000
MOST_CHOICES = 20
LONGEST_LABEL = 200
LONGEST_DESCRIPTION = 500
CAUTION = "This approves nothing. No secret belongs in an answer."

_MARGIN = 2000  # read past a cut, so that a secret which straddles it is still recognised
_HUMANS_ONLY = Demands(human_decides=True)


class Option(NamedTuple):
    """One of a question's choices."""

    label: str
    description: str = ""


def question(text: str, options: Sequence[Option] = (), *, multiple: bool = False) -> Action:
    _require_text("text", text, LONGEST_QUESTION)
    if len(options) > MOST_CHOICES:
        raise Refusal("invalid", f"choices: give {MOST_CHOICES} at most")
    for index, option in enumerate(options):
        _require_text(f"choices[{index}]", option.label, LONGEST_LABEL)
        if len(option.description) > LONGEST_DESCRIPTION:
            most = f"{LONGEST_DESCRIPTION} characters at most"
            raise Refusal("invalid", f"choices[{index}].description: use {most}")
    labels = [option.label for option in options]
    if len({label.strip() for label in labels}) < len(labels):
        raise Refusal("invalid", "choices: two of them are the same")
    if multiple and not options:
        raise Refusal("invalid", "multiple: it needs choices")
    params: Params = {"text": text, "choices": labels, "multiple": multiple}
    if any(option.description for option in options):
        params["descriptions"] = [option.description for option in options]
    return Action.for_person(Purpose.QUESTION, params)


def notice(text: str, *, takes_reply: bool = False) -> Action:
    """It is stored masked, and a long one is cut."""
    _require_text("text", text, len(text))
    read = text[: LONGEST_NOTICE + 2 * _MARGIN]
    kept = masked(read) if read == text else masked(read)[:-_MARGIN]
    if len(kept) > LONGEST_NOTICE or read != text:
        kept = f"{kept[:LONGEST_NOTICE]}…\n[Cut short: it had {len(text):,} characters.]"
    return Action.for_person(Purpose.NOTICE, {"text": kept, "reply": takes_reply})


def _require_text(field: str, text: str, most: int) -> None:
    if not text.strip():
        raise Refusal("invalid", f"{field}: it is empty")
    if len(text) > most:
        raise Refusal("invalid", f"{field}: use {most:,} characters at most")


def options_of(action: Action) -> list[Option]:
    labels = action.params.get("choices", [])
    return list(map(Option, labels, action.params.get("descriptions") or [""] * len(labels)))


def caution_for(action: Action) -> str:
    return CAUTION if takes_an_answer(action) else "This approves nothing."


def takes_several(action: Action) -> bool:
    return bool(action.params.get("multiple"))


def takes_an_answer(action: Action) -> bool:
    return action.purpose is Purpose.QUESTION or bool(action.params.get("reply"))


class Wording(NamedTuple):
    """A question or a notice as every face shows it: masked, and with nothing invisible."""

    text: str  # it may have several lines
    options: list[Option]  # each label starts with its number, and is one line
    takes_several: bool

    @classmethod
    def of(cls, action: Action, writer: BodyWriter) -> "Wording":
        masking = dataclasses.replace(writer, hide_secrets=True)

        def text(written: str) -> str:
            return masking.text(_as_prose(written))

        options = [
            Option(f"{number}. {visible(text(label))}", _one_line(text(description)))
            for number, (label, description) in enumerate(options_of(action), 1)
        ]
        said = text(action.params.get("text", "[erased]")).strip()
        return cls(visible(said, newline="\n", tab="\t"), options, takes_several(action))

    def lines(self, *, with_descriptions: bool = True) -> Iterator[str]:
        """The text stands behind a gutter, so that it cannot pose as a choice."""
        yield GUTTER + self.text.replace("\n", f"\n{GUTTER}")
        for label, description in self.options:
            yield f"{label} ({description})" if description and with_descriptions else label


def _as_prose(text: str) -> str:
    """Nothing here runs, so a line ending or the mark that colours an emoji needs no escape."""
    return text.replace("\r\n", "\n").replace("\N{VARIATION SELECTOR-16}", "")


def _one_line(text: str) -> str:
    return visible(" ".join(text.split()))


class QuestionKind(RequestKind):
    can_be_edited = False
    yields_token = False

    def demands(self, action: Action) -> Demands:
        return _HUMANS_ONLY

    def is_worth_repeating(self, action: Action) -> bool:
        return False

    def topics(self, action: Action) -> set[str]:
        return set()

    def describe(self, action: Action, writer: BodyWriter) -> Description:
        def lines() -> Iterator[str]:
            yield from Wording.of(action, writer).lines()

        # No action's name has a space, so no plain ask can have either of these as its verb.
        verb = "asks a question" if action.purpose is Purpose.QUESTION else "sends a notice"
        gist = writer.gist(_as_prose(action.params.get("text", "")))
        return Description(verb, gist, lines(), remarks=[caution_for(action)])
