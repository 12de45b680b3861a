"""From store.url to a database. Every URL here is resolved: it is not env: or file:."""

import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from sayso_adapters.store.engine import Engine, Reader, StoreError
from sayso_adapters.store.sqlite import Sqlite
from sayso_bot.home.folder import Home
from sayso_config.errors import ConfigError
from sayso_config.secrets import Secrets

if TYPE_CHECKING:
    from sayso_adapters.store.postgres import Postgres


async def resolve(home: Home, url: str) -> str:
    if url.startswith(("env:", "file:")):
        url = await Secrets(home.path).resolve(url)
    if not url.startswith(("sqlite:", "postgresql://", "postgres://")):
        raise ConfigError("store.url must be sqlite:PATH, or lead to a postgresql:// URL")
    return url


def file_of(home: Home, url: str) -> Path | None:
    """None for PostgreSQL."""
    if not url.startswith("sqlite:"):
        return None
    return Path(os.path.realpath(home.path / url.removeprefix("sqlite:")))  # even if links loop


def files_of(home: Home, url: str) -> list[str]:
    """SQLite's file and the two that it keeps beside it."""
    file = file_of(home, url)
    return [f"{file}{ending}" for ending in ("", "-wal", "-shm")] if file else []


def is_same(home: Home, url: str, other: str | None) -> bool:
    return other is not None and (file_of(home, url) or url) == (file_of(home, other) or other)


def describe(home: Home, url: str) -> str:
    """With no password in it."""
    if file := file_of(home, url):
        return str(file)
    address = re.fullmatch(r"\w+://(?:[^@?]*@)?([^@?]*)(?:\?[^@]*)?", url)
    return f"PostgreSQL at {address[1]}" if address else "PostgreSQL"


async def open_engine(home: Home, url: str) -> Engine:
    """Makes the store if it is not there, and brings it to this version's format."""
    if file := file_of(home, url):
        _require_writable(file)
        return await Sqlite.open(file)
    return await _postgres().open(url)


def _require_writable(file: Path) -> None:
    """Under sudo too, a store is the service user's, who has to serve from it."""
    if not os.access(file.parent, os.W_OK | os.X_OK, effective_ids=True):
        raise StoreError(
            f"{file} cannot be opened: its folder must exist, and be writable by the user that "
            "runs the service"
        )


@asynccontextmanager
async def peek(home: Home, url: str) -> AsyncIterator[Reader | None]:
    """Reads a store that may be the wrong one, and so changes nothing. None if there is none."""
    file = file_of(home, url)
    async with Sqlite.peek(file) if file else _postgres().peek(url) as reader:
        yield reader


def _postgres() -> "type[Postgres]":
    try:
        from sayso_adapters.store.postgres import Postgres
    except ImportError:
        raise ConfigError(
            "PostgreSQL needs an extra: in the checkout, `pip install '.[postgres]'`"
        ) from None
    return Postgres
