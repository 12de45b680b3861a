"""Changes to several files, which are all shown before any is made."""

import difflib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sayso.errors import Invalid


class Changes:
    def __init__(self) -> None:
        self._before: dict[Path, str] = {}
        self._texts: dict[Path, str] = {}

    def text_of(self, path: Path) -> str:
        if path not in self._texts:
            self._texts[path] = self._before[path] = read(path)
        return self._texts[path]

    def edit(self, path: Path, change: Callable[[str], str]) -> None:
        """An empty text deletes the file."""
        with understanding(path):
            self._texts[path] = change(self.text_of(path))

    def pending(self) -> dict[Path, str]:
        return {path: text for path, text in self._texts.items() if text != self._before[path]}

    def require_current(self) -> None:
        """A running agent saves its own settings, and may do so while the person reads the diff."""
        for path in self.pending():
            if read(path) != self._before[path]:
                detail = f"{path} has just been changed, so nothing was written. Run this again."
                raise Invalid("settings_changed", detail)

    def diff(self) -> Iterator[str]:
        for path, text in self.pending().items():
            old, new = self._before[path].splitlines(), text.splitlines()
            for line in difflib.unified_diff(old, new, str(path), str(path), n=1, lineterm=""):
                yield line.expandtabs(4)


@contextmanager
def understanding(path: Path) -> Iterator[None]:
    """Turns a failure to make sense of a file into an error that names it."""
    try:
        yield
    except ValueError as error:
        raise not_understood(path, f"cannot be read ({error})") from None
    except (TypeError, AttributeError, LookupError):
        raise not_understood(path, "has settings of an unexpected shape") from None


def not_understood(path: Path, why: str) -> Invalid:
    detail = f"{path} {why}, so it was left alone. Correct it and run this again."
    return Invalid("bad_settings", detail)


def read(path: Path) -> str:
    return path.read_bytes().decode(errors="surrogateescape") if path.is_file() else ""


def write(path: Path, text: str, *, keep_mode: bool = True, is_public: bool = False) -> None:
    """Replace the file whole. A new one is private by default, and a symlink stays a symlink."""
    path = path.resolve()
    path.parent.mkdir(mode=0o755 if is_public else 0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as new:
        new.write(text.encode(errors="surrogateescape"))
        new.flush()
        os.fsync(new.fileno())  # or a crash could leave the user's settings empty
    if keep_mode and path.exists():
        shutil.copymode(path, new.name)
    elif is_public:
        Path(new.name).chmod(0o644)
    Path(new.name).replace(path)
