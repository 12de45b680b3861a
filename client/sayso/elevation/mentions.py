"""Refuses a command whose words lead to something that the caller could change after the card.

Which words a program takes for paths, and which files it takes for code, cannot be known. So every
word counts: in the arguments, in the variables, on stdin and in each file that is copied.
"""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from sayso.binding import unbindable
from sayso.elevation.writable import Writable

MOST_MATCHES = 1000
_HOW_TO_ASK = (
    "Give a script as the program, give another file as an argument of its own with --show FILE, "
    "or first ask to `cp -r` the files to where only root can write."
)

_SEPARATORS = re.compile(r"""[\s;&|<>(){},:=@`'"\\]+""")
_QUOTES = re.compile(r"""['"\\]""")
_WRITTEN_TO = re.compile(r"""(?<![<=-])>>?[ \t]*["']?[\w/.-]+""")  # A shell does not run that.
_JOINED_OPTION = re.compile(r"^[-+][-\w]*(?=[/.~])")  # as in -I/usr/include


def check(values: Sequence[str], texts: Sequence[str], writable: Writable, *, moved: bool) -> None:
    """`values` are arguments and variables. `moved` is whether it runs in an empty folder."""
    words = dict.fromkeys(word for text in (*values, *texts) for word in _words(text))
    # A value may be a path with a space in it. Among other text, a lone dot is seldom a path.
    whole = [part for value in values for part in (value, value.partition("=")[2]) if part]
    from_root = any(not word.strip("/") for word in words)
    for word in dict.fromkeys([*whole, *(word for word in words if word != ".")]):
        if why := _fault(word, writable, moved=moved, from_root=from_root):
            raise unbindable(
                f"The command names {word}, and {why}. Another user never runs what could be "
                f"swapped after the approval. {_HOW_TO_ASK}"
            )


def _words(text: str) -> Iterator[str]:
    text = _WRITTEN_TO.sub(" ", text)
    for spelling in (text, _QUOTES.sub("", text)):
        for word in _SEPARATORS.split(spelling):
            yield from filter(None, (word, _JOINED_OPTION.sub("", word)))


def _fault(word: str, writable: Writable, *, moved: bool, from_root: bool) -> str | None:
    if not word.strip("/*"):
        return None  # Mostly a division or a comment. The other words are tried from the root.
    if re.match(r"~\w", word):
        word = os.path.expanduser(word)  # noqa: PTH111 (it leaves an unknown user as it is)
    if not word.startswith("/"):
        if from_root and (why := writable.at(Path("/", word))):
            return why
        if moved:
            # A plain word, such as a service's name, may match a file by chance.
            is_meant = ("/" in word or "." in word) and os.path.lexists(word)
            climbs = ".." in word.split("/")
            return "it would not run in this folder" if is_meant or climbs else None
    is_pattern = re.search(r"[*?\[]", word) and re.search(r"\w", word) and len(word) < 4096
    matches = islice(glob.iglob(word), MOST_MATCHES) if is_pattern else ()  # noqa: PTH207
    return next(filter(None, (writable.within(Path(each)) for each in (word, *matches))), None)
