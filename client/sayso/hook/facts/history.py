"""The files whose content a git command would show or stage."""

import os
import re
from collections.abc import Callable

from sayso.errors import Json
from sayso.hook.facts.disk import Unknown, whole_content
from sayso.hook.facts.repository import Git

_NAMES = ("-z", "--name-only", "--no-renames", "--no-ext-diff", "--no-textconv")
_LOG = ("log", *_NAMES, "--format=", "--diff-merges=first-parent")

IsSecret = Callable[[str], bool]


def staged(git: Git, path: str, is_secret: IsSecret) -> list[str]:
    within = _within(git, path)
    new = git.paths("ls-files", "-z", "--others", "--exclude-standard", *within)
    return [*filter(is_secret, new), *_changed(git, within, is_secret)]


def shown(git: Git, path: str, history: Json, is_secret: IsSecret) -> list[str]:
    """`history` has what the command `shows`, its `operands` and its `most` commits, if known."""
    shows, within = history.get("shows"), _within(git, path)
    revisions = [word for word in history.get("operands", ()) if _names_commits(git, word)]
    others = [word for word in history.get("operands", ()) if word not in revisions]
    paths = [os.path.join(history["folder"], word) for word in others if "folder" in history]
    if paths and all(map(os.path.exists, paths)):
        within = _within(git, *map(os.path.normpath, paths))
    changed = []
    if shows is None:
        listed = git.paths(*_LOG, "--all", "--reflog", *within)
        listed += git.paths("ls-files", "-z", *within)
    elif shows in ("log", "show"):
        most = [f"-{history['most']:d}"] if history["most"] else []
        walk = ["--no-walk"] if shows == "show" else most
        has_commits = revisions or _names_commits(git, "HEAD")
        listed = git.paths(*_LOG, *walk, *revisions, *within) if has_commits else []
    elif len(revisions) > 1 or any(re.search(r"\.\.|\^[!@-]", each) for each in revisions):
        listed = git.paths("diff", *_NAMES, *revisions, *within)
    else:
        # Git would run the repository's filters on the working files, so they are compared here.
        comparing = ("diff", "--cached", *_NAMES, *revisions, *within)
        listed = git.paths(*comparing) if shows == "staged" or revisions else []
        changed = [] if shows == "staged" else _changed(git, within, is_secret)
    return [*filter(is_secret, dict.fromkeys(listed)), *changed]


def _changed(git: Git, within: list[str], is_secret: IsSecret) -> list[str]:
    tracked = filter(is_secret, git.paths("ls-files", "-z", *within))
    files = (each for each in tracked if not os.path.islink(each))
    return [each for each in files if not git.holds(each, whole_content(each))]


def _within(git: Git, *paths: str) -> list[str]:
    names = [os.path.relpath(path, git.root) for path in paths]
    return ["--"] if "." in names else ["--", *(f":(literal){name}" for name in names)]


def _names_commits(git: Git, word: str) -> bool:
    """An object of another type is a file's content with no name to judge it by."""
    if word.startswith("-") or "\n" in word:
        raise Unknown
    if word in (".", "..") or word.startswith(("./", "../")):
        return False
    ends = re.split(r"\.\.\.?", re.sub(r"^\^|\^[!@]$|\^-\d*$", "", word))
    asked = "".join(f"{end or 'HEAD'}\n{end or 'HEAD'}^{{commit}}\n" for end in ends)
    types = git.lines("cat-file", "--batch-check=%(objecttype)", stdin=asked, separator="\n")
    if {"blob", "tree"} & set(types) or ("tag" in types and set(types[1::2]) != {"commit"}):
        raise Unknown
    return set(types[1::2]) == {"commit"}
