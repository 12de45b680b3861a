"""Finds the settings that point at something outside the config: a secret, or a file."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, get_args

from pydantic import BaseModel

from sayso_config.schema import Config
from sayso_config.values import SecretRef

Keys = tuple[str, ...]
_, _SECRET_CHECK = get_args(SecretRef)


class Reference(NamedTuple):
    keys: Keys  # where it stands in the config
    text: str
    is_secret: bool  # then the text starts with env:, file: or secret:. If not, it is a path

    @property
    def setting(self) -> str:
        return ".".join(self.keys)


def references(config: Config) -> list[Reference]:
    found = list(_within(config, ()))
    if config.store.url.startswith(("env:", "file:")):
        found.append(Reference(("store", "url"), config.store.url, is_secret=True))
    return found


def _within(value: object, keys: Keys, *, is_secret: bool = False) -> Iterator[Reference]:
    if isinstance(value, BaseModel):
        for name, field in type(value).model_fields.items():
            is_secret = any(map(_is_secret, (field.annotation, *field.metadata)))
            yield from _within(
                getattr(value, name), (*keys, field.alias or name), is_secret=is_secret
            )
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from _within(inner, (*keys, name), is_secret=is_secret)
    elif isinstance(value, Path) or (is_secret and isinstance(value, str)):
        yield Reference(keys, str(value), is_secret)


def _is_secret(annotation: object) -> bool:
    return annotation is _SECRET_CHECK or any(map(_is_secret, get_args(annotation)))
