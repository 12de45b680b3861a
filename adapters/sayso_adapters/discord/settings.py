"""The table [channels.discord]."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import unquote, urlsplit

from pydantic import model_validator

from sayso_config.channels import ChannelSettings
from sayso_config.schema import Config
from sayso_config.values import Address, AnyCase, Listen, SecretRef, Url, origin_of, shaped

API_URL = "https://discord.com/api/v10"

Snowflake = Annotated[str, shaped(r"[0-9]{1,20}", "a Discord id is digits, in quotes")]


class DiscordConfig(ChannelSettings):
    mode: Annotated[Literal["http", "gateway"], AnyCase] = "http"
    listen: Listen = Address("127.0.0.1", 8348)
    application_id: Snowflake
    public_key: Annotated[str, shaped(r"[0-9a-fA-F]{64}", "the key is 64 hex digits")] | None = None
    token: SecretRef
    channel: Snowflake
    api_url: Url = API_URL

    @model_validator(mode="after")
    def _can_verify(self) -> Self:
        if self.mode == "http" and self.public_key is None:
            raise ValueError('mode "http" needs public_key, from the Developer Portal')
        return self

    def is_reached_by(self, url: str) -> bool:
        return _server(url) == _server(self.api_url) and "/channels/" in unquote(urlsplit(url).path)

    def shared_address(self, written: str) -> str | None:
        return written if written.isdecimal() else None if written else self.channel


def _server(url: str) -> tuple[str, int]:
    host, port = origin_of(url)
    return re.sub(r"^(?:\w+\.)?discord(?:app)?\.com$", "discord.com", host), port


def discord_id(config: Config, name: str) -> str | None:
    person = config.principals.get(name)
    return person.external_ids.get("discord") if person else None
