"""Whoever can change saysod's code is the gate, and through the helper is root."""

import os
import stat
import sys
import sysconfig
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from sayso_config.errors import ConfigError

PACKAGES = ("sayso_gate", "sayso_config", "sayso_adapters", "sayso_bot", "sayso")

_FIX = (
    "Make it root's, and readable by all. Without --keep-code, `saysod install` puts such a copy "
    "of sayso in /opt/sayso."
)


def package_folder(name: str) -> Path:
    return Path(import_module(name).__path__[0])


def own_code() -> list[Path]:
    """The interpreter, and each tree that it imports from."""
    libraries = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib", "scripts")]
    packages = [str(package_folder(name)) for name in PACKAGES]
    settings = Path(sys.prefix) / "pyvenv.cfg"
    paths = {Path(sys.executable), settings, *map(Path, libraries + packages)}
    return sorted(path for path in paths if path.exists())


def require_guarded(roots: list[Path]) -> None:
    for root in roots:
        for path in _reached_from(root):
            if fault := _fault(path):
                raise ConfigError(f"saysod's code depends on {path}, which {fault}. {_FIX}")


def _reached_from(root: Path) -> Iterator[Path]:
    yield from (*reversed(root.parents), *reversed(root.resolve().parents), root)
    for folder, folders, names in os.walk(root):
        for path in (Path(folder, name) for name in folders + names):
            if path.is_symlink() and path.exists():
                yield from path.resolve().parents
            if path.exists():
                yield path


def _fault(path: Path) -> str | None:
    status = path.stat()
    by_group = status.st_mode & stat.S_IWGRP and status.st_gid != 0
    if status.st_uid != 0 or by_group or status.st_mode & stat.S_IWOTH:
        return "a user other than root can write"
    needed = stat.S_IXOTH if stat.S_ISDIR(status.st_mode) else stat.S_IROTH
    # Python does without a cache that it cannot read.
    if not status.st_mode & needed and "__pycache__" not in path.parts:
        return "the service user cannot read"
    return None
