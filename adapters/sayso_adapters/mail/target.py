"""The target that sends a mail."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from sayso_config.schema import Config
from sayso_config.targets.base import Credential, Fixed, TargetTable
from sayso_config.targets.slots import Content, ContentSlot, Static, static
from sayso_config.targets.text import one_line
from sayso_config.values import Table, shaped
from sayso_gate.action import Params
from sayso_gate.target import Editable

_ADDRESS = r"[\w.!#$%&'*+/=?^`|~-]+@[\w.-]+"


@dataclass(frozen=True, slots=True)
class Mail:
    sender: str
    to: str  # addresses, with commas between them
    subject: str
    text: str


class Letter(Table):
    sender: Annotated[str, shaped(_ADDRESS, "write one address"), Fixed] = Field(alias="from")
    to: Annotated[Static, static(rf"{_ADDRESS}(, ?{_ADDRESS})*", "write addresses, with commas")]
    subject: ContentSlot = Content("{subject}")
    text: ContentSlot = Content("{text}")

    @property
    def editables(self) -> tuple[Editable, ...]:
        found = [Editable("to", "To", self.to.param or "", self.to.choices)]
        for label, slot in (("Subject", self.subject), ("Text", self.text)):
            for param in sorted(slot.names - {each.param for each in found}):
                name, title = label.lower(), label
                if len(slot.names) > 1:
                    name, title = f"{name}.{param}", f"{label}: {param}"
                found.append(Editable(name, title, param, is_long=label == "Text"))
        return tuple(found)

    def render(self, params: Params) -> Mail:
        subject = one_line("the subject", self.subject.fill(params))
        return Mail(self.sender, self.to.pick(params), subject, self.text.fill(params))


class MailTarget(Letter, TargetTable):
    type: Literal["mail"]
    host: Annotated[str, Fixed]
    port: Annotated[int, Field(ge=1, le=65535), Fixed] = 587
    tls: Literal["starttls", "implicit"] = "starttls"
    ca_file: Annotated[Path | None, Fixed] = None
    username: Annotated[str, Fixed]
    password: Credential

    @property
    def credentials(self) -> list[str]:
        return [self.password]

    def reaches_cards(self, config: Config) -> bool:
        return False
