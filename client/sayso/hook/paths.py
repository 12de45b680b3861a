"""The paths that a call names. Where a name has several readings, all of them count."""

# ruff: noqa: PTH111, PTH112, PTH118 (pathlib is slow to import)

import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from sayso.hook.facts import disk

MOST = 1000
MOST_FOLDERS = 32
LONGEST_LINE = 20_000  # Twice what the gate would read as plain commands.
# Stands for what is too much to list. It is under no project, so no rule for one covers it.
ANYWHERE = "/"
_GLOBBING_SECONDS = 1.0


def resolved(paths: Iterable[str]) -> list[str]:
    found = set()
    for path in paths:
        found.add(os.path.realpath(path))
        # These lead somewhere else for the tool's process than for this one.
        if (plain := os.path.normpath(path)).lstrip("/").startswith(("proc/", "dev/fd/")):
            found.add(plain)
    return sorted(found if len(found) <= MOST else {ANYWHERE, *sorted(found)[:MOST]})


def possible_paths(base: str, text: str) -> set[str]:
    """A tool may trim a name, expand it, or drop `a/..` before it follows the link `a`."""
    text = text.partition("\0")[0]
    expanded = os.path.expanduser(re.sub(r"^\$(HOME\b|\{HOME\})", "~", text.strip()))
    joined = {os.path.join(base, each) for each in (text, expanded)}
    return joined | {os.path.normpath(each) for each in joined}


def of_patch(cwd: str, patch: str) -> tuple[set[str], set[str]]:
    """The files that it touches, and those of them that it deletes or moves away."""
    touched: set[str] = set()
    removed: set[str] = set()
    last: set[str] = set()
    for verb, name in re.findall(r"\*\*\* (\w+ File|Move to): ?(.*)", patch):
        before, last = last, possible_paths(cwd, name.removesuffix("\r"))
        touched |= last
        removed |= {"Delete File": last, "Move to": before}.get(verb, set())
    return touched, removed


def of_search(roots: set[str], globs: list[str]) -> set[str]:
    patterns = list(islice((each for glob in globs for each in _unbraced(glob)), MOST_FOLDERS + 1))
    found = roots | ({ANYWHERE} if len(patterns) > MOST_FOLDERS else set())
    budget = disk.Budget(_GLOBBING_SECONDS)
    for root in roots:
        for pattern in patterns:
            # Walking the whole tree would cost as much as the search itself.
            shallow = pattern.replace("**/", "").replace("\\", "")
            for each in (pattern, shallow, *_matches(root, shallow, budget)):
                found |= possible_paths(root, each)
    return found


def of_line(folders: set[str], line: str) -> set[str]:
    """The working directories, and each word that could be a path from any of them.

    Any `cd` may fail or be skipped, so the folders from before it stay in play.
    """
    folders = folders | {os.path.realpath(each) for each in folders}
    found = {ANYWHERE} if len(line) > LONGEST_LINE else set()
    unquoted = set(re.split(r"[\s;&|<>]+", line))
    previous, budget = "", disk.Budget(_GLOBBING_SECONDS)
    for word in _words(line[:LONGEST_LINE]):
        is_move, previous = previous in ("cd", "pushd"), word
        starts = set(folders)
        if is_move and (cdpath := os.environ.get("CDPATH")):
            starts |= {os.path.join(f, each) for f in folders for each in cdpath.split(":")}
        named = {p for start in starts for p in _of_word(start, word, word in unquoted, budget)}
        found |= named
        if is_move:
            folders |= {path for path in named if os.path.isdir(path)}
        if len(folders) > MOST_FOLDERS or len(found) > MOST:
            return found | folders | {ANYWHERE}
    return found | folders


def _words(line: str) -> list[str]:
    import shlex

    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        return list(lexer)
    except ValueError:  # An open quote, which the gate never takes for plain commands.
        return line.split()


def _of_word(folder: str, word: str, is_unquoted: bool, budget: disk.Budget) -> Iterator[str]:
    # Also the value in `--file=PATH`, and the file in git's `HEAD:PATH`.
    values = {word.partition("=")[2], "" if "://" in word else word.rpartition(":")[2]}
    for text in {word, *values} - {"", os.devnull}:
        looks_like_one = "/" in text or text.startswith((".", "~"))
        for name in (text, *_matches(folder, text, budget, is_deep=is_unquoted)):
            for path in possible_paths(folder, name):
                if looks_like_one or os.path.lexists(path):
                    yield path


def _matches(folder: str, pattern: str, budget: disk.Budget, *, is_deep: bool = False) -> list[str]:
    if not disk.is_glob(pattern) or "\0" in pattern:
        return []
    pattern = pattern if is_deep else re.sub(r"\*+", "*", pattern)
    try:
        return disk.expand(os.path.join(re.sub(r"[*?\[]", r"[\g<0>]", folder), pattern), budget)
    except disk.Unknown:
        return [ANYWHERE]


def _unbraced(pattern: str) -> Iterator[str]:
    if not (group := re.search(r"\{([^{}]*)\}", pattern)):
        yield pattern
        return
    for choice in group[1].split(","):
        yield from _unbraced(pattern[: group.start()] + choice + pattern[group.end() :])
