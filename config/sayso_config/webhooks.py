"""The table [webhooks.NAME]."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from sayso_config.values import AnyCase, Pattern, SecretRef, Table, shaped, whole_url
from sayso_gate.action import Purpose


def _as_written(url: str) -> str:
    """A receiver may tell `/hook/` from `/hook`."""
    whole_url(url)
    return url


class WebhookTable(Table):
    url: Annotated[
        str,
        shaped(r"[!-z|~]+", "write one fixed URL, with no {name}, spaces or letters beyond ASCII"),
        AfterValidator(_as_written),
    ]
    secret: SecretRef
    agent: Pattern | None = None
    action: Pattern | None = None
    kinds: Annotated[frozenset[Annotated[Purpose, AnyCase]], Field(min_length=1)] = frozenset(
        {Purpose.APPROVAL}
    )
    ca_file: Path | None = None
