"""How params become a mail, whether it then goes by SMTP or by HTTP."""

import re
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, PlainValidator

from sayso_config.targets.base import Fixed
from sayso_config.targets.proposed import Proposed
from sayso_config.targets.slots import Content, ContentSlot, Static
from sayso_config.targets.text import one_line
from sayso_config.values import Table, shaped
from sayso_gate.action import Params
from sayso_gate.errors import Refusal
from sayso_gate.target import Editable

MOST_REFERENCES = 50

_ADDRESS = r"[\w.!#$%&'*+/=?^`|~-]+@[\w.-]+"
# Printable ASCII but for `<`, `>` and `@`. A reader would decode `=?`.
_ID_PART = r"(?:(?![<>@]|=\?)[!-~]){1,250}"
_MESSAGE_ID = re.compile(f"{_ID_PART}@{_ID_PART}")


@dataclass(frozen=True, slots=True)
class Mail:
    sender: str
    to: str  # addresses, with commas between them
    subject: str
    text: str
    cc: str | None = None
    in_reply_to: str | None = None
    references: str | None = None  # of the mail that it answers, with spaces between them

    @property
    def recipients(self) -> list[str]:
        return list(dict.fromkeys(f"{self.to},{self.cc or ''}".replace(",", " ").split()))


def _recipients(value: object) -> Static | Proposed:
    if isinstance(value, dict) and "patterns" in value:
        return Proposed.of(value)
    try:
        slot = Static.of(value)
    except ValueError as error:
        hint = 'An agent may propose an address within { param = "NAME", patterns = ["*@DOMAIN"] }'
        raise ValueError(f"{error}. {hint}") from None
    if not all(re.fullmatch(rf"{_ADDRESS}(, ?{_ADDRESS})*", to, re.ASCII) for to in slot.values):
        raise ValueError("write addresses, with commas")
    return slot


Recipients = Annotated[Static | Proposed, PlainValidator(_recipients)]


class Letter(Table):
    sender: Annotated[str, shaped(_ADDRESS, "write one address"), Fixed] = Field(alias="from")
    to: Recipients
    cc: Recipients | None = None
    subject: ContentSlot = Content("{subject}")
    text: ContentSlot = Content("{text}")
    in_reply_to: ContentSlot | None = None
    references: ContentSlot | None = None

    @property
    def editables(self) -> tuple[Editable, ...]:
        found = [_box("To", self.to, is_optional=False)]
        if self.cc and self.cc.param not in (None, self.to.param):
            found.append(_box("Cc", self.cc, is_optional=True))
        for label, slot in (("Subject", self.subject), ("Text", self.text)):
            for param in sorted(slot.names - {each.param for each in found}):
                name, title = label.lower(), label
                if len(slot.names) > 1:
                    name, title = f"{name}.{param}", f"{label}: {param}"
                found.append(Editable(name, title, param, is_long=label == "Text"))
        return tuple(found)

    def render(self, params: Params) -> Mail:
        subject = one_line("the subject", self.subject.fill(params))
        if not (to := _addresses(self.to, params)):
            raise Refusal("invalid", f"params.{self.to.param}: this target needs an address")
        return Mail(
            self.sender,
            to,
            subject,
            self.text.fill(params),
            _addresses(self.cc, params),
            _message_ids(self.in_reply_to, params, most=1),
            _message_ids(self.references, params, most=MOST_REFERENCES),
        )


def _box(label: str, slot: Static | Proposed, *, is_optional: bool) -> Editable:
    if isinstance(slot, Static):
        return Editable(label.lower(), label, slot.param or "", slot.choices)
    return Editable(label.lower(), label, slot.param, is_list=True, is_optional=is_optional)


def _addresses(slot: Static | Proposed | None, params: Params) -> str | None:
    if isinstance(slot, Proposed):
        return ", ".join(slot.addresses(params)) or None
    return slot.pick(params) if slot else None


def _message_ids(slot: Content | None, params: Params, most: int) -> str | None:
    """A mail that answers nothing leaves these params out."""
    if slot is None or any(params.get(name) is None for name in slot.names):
        return None
    words = slot.fill(params).replace("><", "> <").split(maxsplit=most)
    ids = [word.removeprefix("<").removesuffix(">") for word in words]
    if len(ids) > most or not all(map(_MESSAGE_ID.fullmatch, ids)):
        wanted = "one Message-ID" if most == 1 else f"up to {most} Message-IDs, with spaces between"
        name = min(slot.names, default="")
        raise Refusal("invalid", f"params.{name}: give {wanted}, such as <123@example.org>")
    return " ".join(f"<{each}>" for each in ids) or None
