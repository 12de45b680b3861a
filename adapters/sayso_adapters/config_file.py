"""Reads and edits sayso.toml, with every provider's tables."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from sayso_adapters.registry import CHANNELS, TARGETS
from sayso_config.composing import schema_with
from sayso_config.editing import editing_as
from sayso_config.loading import parse_as, read
from sayso_config.schema import Config

SCHEMA = schema_with(
    channels={name: parts.settings for name, parts in CHANNELS.items()},
    accounts={name: parts.account for name, parts in CHANNELS.items()},
    targets={name: parts.settings for name, parts in TARGETS.items()},
)


def load(path: Path) -> Config:
    return parse(read(path), path)


def parse(text: str, path: Path) -> Config:
    return parse_as(SCHEMA, text, path)


def editing(
    path: Path, prepare: Callable[[str], str] = str
) -> AbstractContextManager[dict[str, Any]]:
    return editing_as(SCHEMA, path, prepare)
