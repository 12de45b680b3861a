"""Turns a reference in the config into the secret that it names."""

import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from sayso_config.errors import ConfigError
from sayso_config.schema import Config


async def _nothing_stored(name: str) -> None:
    """For the references that are resolved before the store is open."""


@dataclass(frozen=True, slots=True)
class Secrets:
    folder: Path  # what a relative file: path starts from
    stored: Callable[[str], Awaitable[str | None]] = _nothing_stored

    async def resolve(self, reference: str) -> str:
        match reference.partition(":"):
            case "env", _, name:
                value, fix = os.environ.get(name), f"set {name} in the environment of saysod"
            case "file", _, name:
                value, fix = self._read(reference, name), "write the secret into that file"
            case _, _, name:
                value, fix = await self.stored(name), f"run `saysod secret set {name}`"
        if not value or not value.strip():
            raise ConfigError(f"{reference} is empty or not set: {fix}")
        return value.strip()

    async def check(self, config: Config) -> None:
        """Raises unless every channel's secret can be had."""
        for kind, settings in config.channels.switched_on.items():
            try:
                if settings.token:
                    await self.resolve(settings.token)
            except ConfigError as error:
                raise ConfigError(f"sayso.toml: channels.{kind}.token: {error}") from None

    def _read(self, reference: str, name: str) -> str:
        try:
            return (self.folder / Path(name).expanduser()).read_text(encoding="utf-8-sig")
        except OSError as error:
            raise ConfigError(f"{reference} cannot be read: {error.strerror}") from None
        except UnicodeDecodeError:
            raise ConfigError(f"{reference} is not UTF-8; save it with that encoding") from None
