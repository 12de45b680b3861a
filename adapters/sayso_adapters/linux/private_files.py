"""What a stranger could not read. An owner needs no capability to, so a sandbox must mask it."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from sayso_adapters.linux import find_private


@contextmanager
def searching(folders: Iterable[Path], notes: Path | None) -> Iterator[Callable[[], list[Path]]]:
    """Begins a search in another process, and gives the way to wait for what it finds.

    `notes` is a folder out of any agent's reach, where a search is kept for the next start.
    """
    command = [sys.executable, "-I", "-S", find_private.__file__, notes or "", *folders]
    with subprocess.Popen(
        list(map(str, command)),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as search:

        @cache
        def found() -> list[Path]:
            listed, said = search.communicate()
            if search.returncode:
                cause = os.fsdecode(said).strip().rpartition("\n")[2] or "the search was killed"
                raise OSError(f"The system's folders cannot be searched for private files: {cause}")
            return [Path(os.fsdecode(each)) for each in listed.split(b"\0")[:-1]]

        try:
            yield found
        finally:
            search.kill()
