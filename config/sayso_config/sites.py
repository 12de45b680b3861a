"""The tables [sites.NAME] and [door]."""

import re
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from sayso_config.consenting import NeedsConsent
from sayso_config.values import Delay, Pattern, SecretRef, Table, shaped
from sayso_gate.site import host_and_port, parse_host

_PATH = r"/[!-~]*"
_SET_BY_THE_SANDBOX = re.compile(r"(?i)SAYSO_.*|LD_.*|PATH|HOME|PWD|.*_PROXY")


def _host(text: str) -> str:
    return host_and_port(*parse_host(text))


def _call(text: str) -> str:
    found = re.fullmatch(rf"\s*([A-Za-z]+)\s+({_PATH})\s*", text)
    if not found or "?" in text:
        raise ValueError('write a method and a path with no query, such as "POST /search"')
    return f"{found[1].upper()} {found[2]}"


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or _SET_BY_THE_SANDBOX.fullmatch(name):
        raise ValueError('name the variable that programs read the token from, such as "GH_TOKEN"')
    return name


class SiteTable(NeedsConsent):
    hosts: Annotated[tuple[Annotated[str, AfterValidator(_host)], ...], Field(min_length=1)]
    token: SecretRef | None = None
    token_header: Annotated[str, shaped(r"[\w-]+", "use letters, digits and -")] = "Authorization"
    token_prefix: Annotated[str, shaped(r"[ -~]*", "use printable ASCII")] | None = None
    ca_file: Path | None = None
    env: Annotated[str, AfterValidator(_variable)] | None = None
    graphql: Annotated[str, shaped(_PATH, 'write a path, such as "/graphql"')] | None = None
    reads: tuple[Annotated[str, AfterValidator(_call)], ...] = ()
    agents: tuple[Pattern, ...] = ("*",)

    @model_validator(mode="after")
    def _has_what_it_describes(self) -> Self:
        if self.token is None and (
            given := self.model_fields_set & {"env", "token_header", "token_prefix"}
        ):
            raise ValueError(f"`{min(given)}` needs a `token`")
        return self


class DoorConfig(Table):
    hold: Delay = timedelta(minutes=1)
