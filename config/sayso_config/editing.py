"""Changes sayso.toml with its comments kept, and never leaves a bad or half-written file."""

import os
import shutil
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit

from sayso_config.comments import closing_comments_kept_last
from sayso_config.errors import ConfigError
from sayso_config.files import draft_of, locked
from sayso_config.loading import parse_as, read
from sayso_config.privilege import as_root
from sayso_config.schema import Config


@contextmanager
def editing_as(
    schema: type[Config], path: Path, prepare: Callable[[str], str] = str
) -> Iterator[dict[str, Any]]:
    """Editors take turns, so the block must not wait for a person or a network.

    `prepare` makes any change that is better made to the text.
    """
    read(path)  # which explains a file that is missing or unreadable
    with locked(path):
        before = read(path)
        parse_as(schema, before, path)
        document = tomlkit.parse(prepare(before))
        with closing_comments_kept_last(document):
            yield document
        text = tomlkit.dumps(document)
        if text != before:
            parse_as(schema, text, path)
            try:
                with as_root():
                    _replace(path.resolve(), text)
            except OSError as error:
                raise ConfigError(
                    f"{path.resolve()} cannot be changed: {error.strerror}. If it is meant to be "
                    "read-only, make the change where it comes from, and run `saysod reload`."
                ) from None


def table(document: dict[str, Any], *keys: str) -> dict[str, Any]:
    """The table under these keys, made if it is not there."""
    for key in keys:
        if key not in document:
            document[key] = {}
        document = document[key]
    return document


def with_tables_of(other: str, names: Sequence[str], text: str) -> str:
    """`text`, with the named tables as `other` has them. Comments are lost."""
    tables = {name: value for name, value in tomllib.loads(text).items() if name not in names}
    tables |= {name: value for name, value in tomllib.loads(other).items() if name in names}
    return tomlkit.dumps(tables)


def _replace(path: Path, text: str) -> None:
    with draft_of(path, text.encode()) as draft:
        status = path.stat()
        os.chown(draft, status.st_uid if os.geteuid() == 0 else -1, status.st_gid)
        shutil.copymode(path, draft)
        draft.replace(path)
