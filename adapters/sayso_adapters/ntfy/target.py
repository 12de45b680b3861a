"""The target that publishes to an ntfy topic."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from sayso_adapters.ntfy.settings import NtfyPhone
from sayso_config.schema import Config
from sayso_config.targets.base import Credential, Fixed, FixedUrl, TargetTable
from sayso_config.targets.slots import Content, ContentSlot, Static, static
from sayso_config.targets.text import one_line, within_limit
from sayso_gate.action import Params


@dataclass(frozen=True, slots=True)
class NtfyMessage:
    ntfy_server: str
    topic: str
    title: str | None
    text: str


class NtfyTarget(TargetTable):
    type: Literal["ntfy"]
    url: FixedUrl
    token: Credential
    topic: Annotated[Static, static(r"[\w-]{1,64}", "a topic is letters, digits, _ and -")]
    title: ContentSlot | None = None
    text: ContentSlot = Content("{text}")
    priority: Annotated[int, Field(ge=1, le=5), Fixed] = 3
    click: Annotated[FixedUrl | None, Fixed] = None

    @property
    def credentials(self) -> list[str]:
        return [self.token]

    def reaches_cards(self, config: Config) -> bool:
        phones = config.accounts(NtfyPhone).values()
        return any(phone.topics.intersection(self.topic.values) for phone in phones)

    def render(self, params: Params) -> NtfyMessage:
        # The server drops NULs and outer space, so the card shows the text without them.
        text = self.text.fill(params).replace("\0", "").strip()
        return NtfyMessage(
            self.url,
            self.topic.pick(params),
            one_line("the title", self.title.fill(params)).strip() if self.title else None,
            within_limit("the message, in bytes,", text, len(text.encode()), 4000),
        )
