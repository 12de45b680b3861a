"""Prints what a stranger could not read in some folders, each path followed by a zero byte.

Its arguments are a folder for notes, and then the folders to search. It runs as a script, beside
the rest of a sandbox's start, and so imports next to nothing.
"""

# ruff: noqa: PTH118, PTH123

import marshal
import os
import stat
import sys
import time

# They hold most of a system's files, and only its package manager writes there. That adds or
# replaces a file by its name, which changes the folder, so a look at the folders is enough.
_PACKAGED = frozenset((b"/usr/include", b"/usr/lib", b"/usr/lib64", b"/usr/share", b"/usr/src"))
_TRUSTED_SECONDS = 24 * 3600


def is_private(mode: int) -> bool:
    if stat.S_ISDIR(mode):
        return not (mode & stat.S_IROTH and mode & stat.S_IXOTH)
    # A socket or a pipe still works on a read-only mount.
    return not (stat.S_ISREG(mode) and mode & stat.S_IROTH)


def _search(folder: bytes, notes: bytes, folders: dict[bytes, int]) -> list[bytes]:
    """Notes in `folders` when each last changed.

    A subfolder with only private things in it stands for them all, as each mask slows a start.
    """
    found, count, private = [], 0, 0
    with os.scandir(folder) as entries:
        for entry in entries:
            count += 1
            try:
                if entry.is_symlink():
                    continue
                if is_private(entry.stat().st_mode):
                    found.append(entry.path)
                    private += 1
                elif notes and entry.path in _PACKAGED and entry.is_dir():
                    found += _noted(entry.path, os.path.join(notes, b"private-under-" + entry.name))
                elif entry.is_dir():
                    folders[entry.path] = entry.stat().st_ctime_ns
                    found += _search(entry.path, notes, folders)
            except FileNotFoundError:
                continue
            except PermissionError:
                found.append(entry.path)
    return [folder] if private == count > 1 and folder in folders else found


def _noted(folder: bytes, note: bytes) -> list[bytes]:
    try:
        with open(note, "rb") as file:
            at, folders, private = marshal.loads(file.read())
        is_recent = 0 <= time.time() - at < _TRUSTED_SECONDS
        if is_recent and all(os.lstat(each).st_ctime_ns == was for each, was in folders.items()):
            return list(private)
    except (OSError, EOFError, ValueError, TypeError):
        pass
    at, folders = time.time(), {folder: os.lstat(folder).st_ctime_ns}
    found = _search(folder, b"", folders)
    try:
        with open(note, "wb") as draft:
            draft.write(marshal.dumps((at, folders, found)))
    except OSError:
        pass  # the next start searches again
    return found


if __name__ == "__main__":
    notes, *tops = map(os.fsencode, sys.argv[1:])
    for top in tops:
        sys.stdout.buffer.writelines(path + b"\0" for path in _search(top, notes, {}))
