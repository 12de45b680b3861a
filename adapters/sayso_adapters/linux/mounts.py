"""Which files a sandbox sees, as arguments for bubblewrap."""

import os
import pwd
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile
from pathlib import Path

from sayso_adapters.linux.etc_parts import ETC
from sayso_adapters.linux.find_private import is_private

_SYSTEM = [
    Path("/", name) for name in ("usr", "etc", "opt", "bin", "sbin", "lib", "lib32", "lib64")
]
# A work folder may lie inside the first kind, but neither be nor hold one of either kind.
_SHARED = [*_SYSTEM, *map(Path, ("/home", "/tmp", "/var"))]
_OFF_LIMITS = [Path("/", name) for name in ("boot", "dev", "etc", "proc", "run", "sys", "sayso")]
# What /etc links to on some systems.
_FOR_NETWORK = [Path("/etc/resolv.conf"), Path("/var/lib/ca-certificates")]
_FIRST_PERSON_UID = 1000


def holds(folder: Path, path: Path) -> bool:
    """Whether `path` is in the folder, or is reached through a link that could be swapped there."""
    return any(_is_within(step, str(folder)) for step in _resolved_steps(path))


def overlaps(folder: Path, path: Path) -> bool:
    return holds(folder, path) or _is_within(str(folder), os.path.realpath(path))


def is_system(folder: Path) -> bool:
    return any(holds(folder, path) for path in _SHARED) or any(
        overlaps(folder, path) for path in _OFF_LIMITS
    )


def is_always_shown(path: Path) -> bool:
    return any(_is_within(str(path), str(folder)) for folder in _SYSTEM)


def system_folders() -> list[Path]:
    return [path for path in _SYSTEM if path.is_dir() and not path.is_symlink()]


def _is_within(path: str, folder: str) -> bool:
    """A start asks this thousands of times, for which `is_relative_to` is too slow."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def _resolved_steps(path: Path) -> Iterator[str]:
    """Where the path leads, and each folder above it."""
    reached = os.path.realpath(path.anchor)
    yield reached
    for name in path.parts[bool(path.anchor) :]:
        reached = os.path.join(reached, name)  # noqa: PTH118
        if name == ".." or os.path.islink(reached):  # noqa: PTH114
            reached = os.path.realpath(reached)
        yield reached


def arguments(
    writable: Mapping[Path, Path],
    shown: Mapping[Path, Path],
    hidden: Iterable[Path],
    *,
    network: bool,
    links: Mapping[Path, Path],
    private: Iterable[Path],
    added: Iterable[Path],
) -> list[str]:
    """The first two map a path inside to its source. `hidden` is masked wherever it shows.

    `private` is what a stranger could not read in the system's folders.
    `added` are files that are there already, as is /etc, and that no mask of those may cover.
    """
    sources = {path: path for path in system_folders()}
    if network:
        sources |= {path.resolve(): path for path in _FOR_NETWORK if path.exists()}
    sources |= {**shown, **writable}

    unwanted = {path for path in private if writable.keys().isdisjoint(path.parents)} | _homes()
    unwanted -= {step for path in added for step in (path, *path.parents)}
    masks: set[Path] = set()
    for path in sorted((unwanted - set(sources)) | {path.resolve() for path in hidden}):
        cover = next((p for p in (path, *path.parents) if p in masks or p in sources), None)
        if cover and cover not in masks and os.path.lexists(path):
            masks.add(path)
    emptied = sorted(path for path in masks if path.is_dir())

    words = ["--proc", "/proc", "--dev", "/dev"]
    for scratch in ("/tmp", "/dev/shm"):
        words += ["--perms", "1777", "--tmpfs", scratch]
    system_links = {link: link.readlink() for link in filter(Path.is_symlink, _SYSTEM)}
    for link, target in {**links, **system_links}.items():
        words += ["--dir", str(link.parent), "--symlink", str(target), str(link)]
    for path in sorted({*sources, *masks} - {ETC}):  # a parent sorts before what lies inside it
        words += ["--dir", str(path.parent)]
        if path in emptied:
            words += ["--tmpfs", str(path)]
        elif path in masks:
            words += ["--ro-bind", os.devnull, str(path)]  # a device on such a mount cannot open
        elif path in writable:
            words += _writable(path, sources[path], {*sources, *masks})
        else:
            words += ["--ro-bind", str(sources[path]), str(path)]
    for entry in Path("/proc").iterdir():
        if not entry.name.isdecimal() and entry.is_file() and is_private(entry.stat().st_mode):
            words += ["--ro-bind", os.devnull, str(entry)]
    for path in (*emptied, Path("/proc"), Path("/dev"), Path("/")):
        words += ["--remount-ro", str(path)]
    return words


def _writable(folder: Path, source: Path, mounted: set[Path]) -> list[str]:
    """Mounts it so that no folder that holds another mount can be renamed, and carry that away.

    The kernel renames no folder that is mounted on. Those mounts then lie under a second one of
    the whole, so that files still move between the folders as on one file system.
    """
    held: set[Path] = set()
    for path in mounted:
        between = list(takewhile(lambda above: above not in mounted, path.parents))
        if between and between[-1].parent == folder:
            held.update(between)
    bind = ["--bind", str(source), str(folder)]
    pins = [word for path in sorted(held, reverse=True) for word in ("--tmpfs", str(path))]
    return [*bind, *pins, *bind] if pins else bind


def _homes() -> set[Path]:
    people = (user for user in pwd.getpwall() if not 0 < user.pw_uid < _FIRST_PERSON_UID)
    return {Path("/", user.pw_dir).resolve() for user in people}
