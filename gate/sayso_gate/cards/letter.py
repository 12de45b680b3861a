"""An email, shown as one: To, Cc, Subject and Text."""

from collections.abc import Iterator
from typing import NamedTuple

from sayso_gate.action import Params
from sayso_gate.cards.text import block, cut, visible
from sayso_gate.cards.writer import GIST_LENGTH, BodyWriter


class Letter(NamedTuple):
    to: str
    subject: str
    text: str
    text_param: str
    rest: Params
    cc: str = ""

    @classmethod
    def within(cls, params: object) -> "Letter | None":
        if not isinstance(params, dict):
            return None
        text_param = "text" if "text" in params else "body"
        names = ("to", "subject", text_param)
        to, subject, text = map(params.get, names)
        if isinstance(to, list) and all(isinstance(each, str) and "," not in each for each in to):
            to = ", ".join(to)
        if not (isinstance(to, str) and isinstance(subject, str) and isinstance(text, str)):
            return None
        rest = {name: value for name, value in params.items() if name not in names}
        cc = rest.pop("cc") if rest.get("cc") and isinstance(rest["cc"], str) else ""
        return cls(to, subject, text, text_param, rest, cc)

    def gist(self, writer: BodyWriter) -> str:
        cc = f", cc {writer.gist(self.cc)}" if self.cc else ""
        return cut(f'to {writer.gist(self.to)}{cc}: "{writer.gist(self.subject)}"', GIST_LENGTH)

    def lines(self, writer: BodyWriter, sender: str = "") -> Iterator[str]:
        yield f"To: {visible(writer.text(self.to))}"
        if self.cc:
            yield f"Cc: {visible(writer.text(self.cc))}"
        yield f"Subject: {visible(writer.text(self.subject))}"
        yield "Text:"
        yield block(writer.text(self.text))
        if sender:
            yield f"From: {visible(writer.text(sender))}"
        yield from writer.values(self.rest)
