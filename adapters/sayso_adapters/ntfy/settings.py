"""The table [channels.ntfy], and each approver's topics."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Self

from pydantic import model_validator

from sayso_config.channels import Account, ChannelSettings, Platform
from sayso_config.values import Count, Url, origin_of, shaped

Topic = Annotated[str, shaped(r"[\w-]{1,64}", "a topic is up to 64 letters, digits, _ and -")]


class NtfyConfig(ChannelSettings):
    url: Url
    button_url: Url | None = None  # where phones reach the server, if not at `url`
    daily_limit: Count = 0

    def is_reached_by(self, url: str) -> bool:
        return origin_of(url) in (origin_of(self.url), origin_of(self.button_url or self.url))


class NtfyPhone(Account):
    topic: Topic
    reply_topic: Topic
    platform: Platform = "android"

    @model_validator(mode="after")
    def _replies_go_elsewhere(self) -> Self:
        if self.topic == self.reply_topic:
            raise ValueError("topic and reply_topic must differ: anyone may write to the second")
        return self

    @property
    def external_id(self) -> str:
        return self.reply_topic

    @property
    def topics(self) -> set[str]:
        return {self.topic, self.reply_topic}

    def errors(self, name: str, others: Sequence[Self]) -> Iterator[str]:
        if any(self.topic in other.topics for other in others):
            yield f"topic: whoever reads it approves as {name}; share none"
