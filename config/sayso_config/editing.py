"""Changes sayso.toml with its comments kept, and never leaves a bad or half-written file."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit

from sayso_config.comments import closing_comments_kept_last
from sayso_config.loading import parse_as, read
from sayso_config.privilege import as_root
from sayso_config.schema import Config


@contextmanager
def editing_as(schema: type[Config], path: Path) -> Iterator[dict[str, Any]]:
    text = read(path)
    parse_as(schema, text, path)
    document = tomlkit.parse(text)
    with closing_comments_kept_last(document):
        yield document
    text = tomlkit.dumps(document)
    parse_as(schema, text, path)
    with as_root():
        _replace(path.resolve(), text)


def table(document: dict[str, Any], *keys: str) -> dict[str, Any]:
    """The table under these keys, made if it is not there."""
    for key in keys:
        if key not in document:
            document[key] = {}
        document = document[key]
    return document


def _replace(path: Path, text: str) -> None:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as new:
        new.write(text)
        new.flush()
        os.fsync(new.fileno())
    status = path.stat()
    os.chown(new.name, status.st_uid if os.geteuid() == 0 else -1, status.st_gid)
    shutil.copymode(path, new.name)
    Path(new.name).replace(path)
