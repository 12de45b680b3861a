"""The files that another user's command names: which are copied, and which of those are shown."""

from collections.abc import Container, Sequence
from enum import Enum, auto
from pathlib import Path

from sayso import binding
from sayso.binding import unbindable
from sayso.credentials import is_credential
from sayso.elevation.ownership import swappable_part
from sayso.errors import Json

COPY_LIMIT = 32_768
_PUT_IT_SAFE = "Have it put where only root can write."


class Use(Enum):
    """Code must be shown, and data must not leave the host. In doubt, the caller has to say."""

    SCRIPT = auto()
    DATA = auto()
    UNKNOWN = auto()


class Files:
    def __init__(self, owners: Container[int], show: Sequence[str], use: Use) -> None:
        self.owners = owners
        self.entries: list[Json] = []
        self.copies: dict[int, bytes] = {}
        self._to_show = {_regular_file(word): word for word in show}
        self._use = use  # of an argument that is not a script

    def add_argument(self, argument: str, position: int, *, is_script: bool) -> None:
        # Each word is resolved once, so that what is copied for it is what was bound for it.
        word = _file_word(argument)
        if word != argument and _regular_file(argument):
            raise unbindable(f"{argument} is both an option and a file. Rename the file.")
        if path := _regular_file(word):
            use = Use.SCRIPT if is_script or path in self._to_show else self._use
            # A plain word, such as a service's name, may match a file by chance. If the caller
            # can change that file, the command runs in an empty folder and does not find it.
            if use is not Use.UNKNOWN or "/" in word or "." in word or not self._is_swappable(word):
                self.add(word, path, position, use)
        elif is_script:  # Or it could be written after the approval, and run unseen.
            raise unbindable(
                f"The script {word} is not a file that you can read. "
                "Name the script before any option's value, or join the two, as in -Wignore."
            )
        elif _is_hidden(word) and (part := swappable_part(Path(word), self.owners)):
            raise unbindable(
                f"{word} cannot be bound: it is in a closed folder, and {part} is not root's "
                "alone. Make it readable, or leave it out."
            )

    def add(self, word: str, path: Path, position: int, use: Use) -> Json:
        if self._is_swappable(word):
            entry = self._copy(word, path, position, use)
        else:
            entry = binding.describe(str(path), is_script=use is Use.SCRIPT)
        self.entries.append(entry)
        return entry

    def require_all_shown(self) -> None:
        bound = {Path(entry["path"]) for entry in self.entries}
        for path, word in self._to_show.items():
            if path not in bound:
                raise unbindable(f"--show {word} is not a file that is an argument of the command.")

    def _is_swappable(self, word: str) -> bool:
        return swappable_part(Path(word), self.owners) is not None

    def _copy(self, word: str, path: Path, position: int, use: Use) -> Json:
        entry, data = binding.read(str(path), COPY_LIMIT)
        part = swappable_part(Path(word), self.owners)
        risk = f"{word} could be swapped, since {part} is not root's alone"
        if entry["size"] > COPY_LIMIT:
            raise unbindable(
                f"{risk}, and it cannot be shown whole or copied, since it is over "
                f"{COPY_LIMIT:,} bytes. {_PUT_IT_SAFE}"
            )
        text = binding.as_text(data)
        if text is not None and text.startswith("#!"):
            entry["text"] = text
        elif use is not Use.DATA:
            if text is None:
                fault = "it cannot be shown whole, since it is not UTF-8 text"
                raise unbindable(f"{risk}, and {fault}. {_PUT_IT_SAFE}")
            if is_credential(str(path)) or is_credential(word):
                fault = "it cannot be shown, since it may hold a credential"
                raise unbindable(f"{risk}, and {fault}. First ask to `install` it elsewhere.")
            if use is Use.UNKNOWN:
                raise unbindable(
                    f"{risk}, and the program might run it as code. Add --show {word} to put its "
                    "text on the card. If it is not meant as a file, ask from another folder."
                )
            entry["text"] = text
        self.copies[position] = data
        return entry | {"copy_for": position}


def with_file(argument: str, path: Path) -> str:
    """The argument, naming `path` in place of its own file."""
    return argument.removesuffix(_file_word(argument)) + str(path)


def _file_word(argument: str) -> str:
    _, equals, value = argument.partition("=")
    return value if equals and argument.startswith("-") else argument


def _is_hidden(word: str) -> bool:
    try:
        Path(word).stat()
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


def _regular_file(word: str) -> Path | None:
    return Path(found) if (found := binding.regular_file(word)) else None
