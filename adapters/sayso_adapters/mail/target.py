"""The target that sends a mail."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from sayso_adapters.mail.letter import Letter
from sayso_config.schema import Config
from sayso_config.targets.base import Credential, Fixed, TargetTable
from sayso_gate.site import is_loopback


class MailTarget(Letter, TargetTable):
    type: Literal["mail"]
    host: Annotated[str, Fixed]
    port: Annotated[int, Field(ge=1, le=65535), Fixed] = 587
    tls: Literal["starttls", "implicit", "none"] = "starttls"
    unsafe_plain_smtp: bool = False
    ca_file: Annotated[Path | None, Fixed] = None
    username: Annotated[str, Fixed] | None = None
    password: Credential | None = None

    @model_validator(mode="after")
    def _nothing_travels_bare(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("set both `username` and `password`, or neither for a relay")
        if self.tls == "none" and self.password:
            raise ValueError('a password never goes without TLS: remove tls = "none", or the login')
        if self.tls == "none" and not (is_loopback(self.host) or self.unsafe_plain_smtp):
            raise ValueError(
                'tls = "none" is for a relay on this machine: use TLS, or unsafe_plain_smtp = true'
            )
        return self

    @property
    def credentials(self) -> list[str]:
        return [self.password] if self.password else []

    def reaches_cards(self, config: Config) -> bool:
        return False
