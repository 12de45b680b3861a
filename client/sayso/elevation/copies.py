"""Private copies of the files that could be swapped, made from the bytes that were approved."""

import os
from pathlib import Path

from sayso.binding import Binding
from sayso.elevation.files import with_file


def substitute(bound: Binding, folder: Path) -> tuple[str, list[str]]:
    """Write the copies into `folder`. Return the executable and the argv that use them."""
    executable, argv = bound.executable, list(bound.params["argv"])
    for file in bound.params["files"]:
        if (position := file.get("copy_for")) is None:
            continue
        copy = folder / str(position) / Path(file["path"]).name
        copy.parent.mkdir()
        copy.write_bytes(bound.copies[position])
        copy.chmod(0o755 if bound.copies[position].startswith(b"#!") else 0o644)
        if position == 0:
            executable = str(copy)
        else:
            argv[position] = with_file(argv[position], copy)
    return executable, argv


def stdin_file(bound: Binding, folder: Path) -> Path:
    if "stdin" not in bound.params:
        return Path(os.devnull)
    copy = folder / "stdin"
    copy.write_bytes(bound.params["stdin"]["text"].encode())
    return copy
