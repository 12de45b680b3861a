"""Changes in words. Every name passes through `shown`, since an agent chose it."""

import os
from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from sayso_bot.sandbox.snapshots.comparing import Change, Difference, RefChange
from sayso_bot.sandbox.snapshots.model import Reason, Snapshot, name_of, parent, upwards
from sayso_bot.sandbox.snapshots.run_later import is_run_later
from sayso_gate.cards.text import visible

FEW = 20


class Line(Struct, frozen=True):
    verb: str
    subject: str
    path: bytes
    runs: bool = False

    def __str__(self) -> str:
        return f"{self.verb:<8} {self.subject}"


def shown(path: bytes, snapshot: Snapshot) -> str:
    entry = snapshot.entries.get(path)
    name = path.removeprefix(snapshot.workdir + b"/") if path != snapshot.workdir else b"."
    return _text(name) + ("/" if entry and entry.is_folder else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(lines: list[str], few: int = FEW) -> list[str]:
    return lines if len(lines) <= few + 1 else [*lines[:few], f"and {len(lines) - few:,} more"]


def not_covered(snapshot: Snapshot) -> list[str]:
    lines = []
    for reason in Reason:
        paths = [path for path, why in snapshot.left_out.items() if why is reason]
        paths.sort(key=lambda path: (path.count(b"/"), path))
        if names := first_few([shown(path, snapshot) for path in paths], 5):
            lines.append(f"Undo does not cover {', '.join(names)} ({reason}).")
    return lines or ["Undo covers all of this folder, but not what is pushed or sent from it."]


def file_lines(difference: Difference) -> list[Line]:
    """A folder that came or went with many files in it, or with git's, takes one line."""
    then, now = difference.then, difference.now
    changes = [change for change in difference.changes if not then.is_git_data(change.path)]
    whole = {change.path for change in changes if not (change.old and change.new)}
    whole.discard(then.workdir)
    tops = {c.path: [c.path, *(p for p in upwards(c.path) if p in whole)][-1] for c in changes}
    sizes = Counter(tops[change.path] for change in changes if not _is_folder(change))
    running = {
        change.path
        for change in changes
        if change.new and is_run_later(change.path, then.workdir, change.new)
    }
    running_below = Counter(tops[path] for path in running)
    folded = {top for top, size in sizes.items() if size > (1 if name_of(top) == b".git" else FEW)}
    filled = {parent(change.path) for change in changes}
    lines = []
    for change in changes:
        path, top = change.path, tops[change.path]
        name = shown(path, now if change.new else then)
        if top not in folded:
            if not (path in whole and path in filled):
                lines.append(Line(_verb(change), name + _detail(change), path, path in running))
        elif path == top:
            subject = f"{name} ({counted(sizes[top], 'file')})"
            lines.append(Line(_verb(change), subject, path, running_below[top] > FEW))
        elif path in running and running_below[top] <= FEW:
            lines.append(Line(_verb(change), name, path, runs=True))
    return lines


def git_lines(difference: Difference) -> list[Line]:
    then = difference.then
    lines = [Line(_verb(ref), _ref_words(ref, then), ref.path) for ref in difference.refs]
    stored = []
    for change in difference.changes:
        if common := then.repository_of(change.path):
            parts = set(change.path[len(common) :].split(b"/"))
            if _is_folder(change) or parts & {b"objects", b"refs", b"logs", b"packed-refs"}:
                stored.append(change.path)
            else:
                runs = bool(change.new) and b"hooks" in parts
                lines.append(Line(_verb(change), shown(change.path, then), change.path, runs))
    if stored and not lines:
        lines.append(Line("changed", "git's objects or logs", stored[0]))
    return lines


def beyond_undo(difference: Difference) -> list[str]:
    return _without_a_copy(difference) + [
        f"The {_ref_name(ref, difference.then)} stays, as it holds work from outside this start."
        for ref in difference.kept_refs
    ]


def _without_a_copy(difference: Difference) -> list[str]:
    then, now = difference.then, difference.now
    lines = [
        f"{shown(c.path, then)} was {_verb(c)}, and has no copy ({then.left_out[c.path]})."
        for c in difference.lost
    ]
    return lines + [
        f"{shown(c.path, now)} is new, and stays, as it has no copy ({now.left_out[c.path]})."
        for c in difference.left
    ]


def at_exit(difference: Difference) -> list[str]:
    files, git = file_lines(difference), git_lines(difference)
    count = sum(
        not _is_folder(change) and not difference.then.is_git_data(change.path)
        for change in difference.changes
    )
    changed = [counted(count, "file") if count else "folders"] if files else []
    changed += ["git's data"] if git else []
    lines = []
    if changed:
        lines.append(
            f"This start changed {' and '.join(changed)}. "
            "`saysod changes` lists it all, and `saysod undo` puts it back."
        )
    running = sorted((x for x in (*files, *git) if x.runs), key=lambda x: x.path.count(b"/"))
    if running:
        lines.append("Read these before you run anything here, since they run outside the sandbox:")
        lines += indented(first_few([str(line) for line in running], 2 * FEW))
    if beyond := _without_a_copy(difference):
        lines += ["Undo cannot help with these:", *indented(first_few(beyond))]
    return lines or ["This start changed nothing that undo covers."]


def indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def _text(name: bytes) -> str:
    return visible(os.fsdecode(name))


def _is_folder(change: Change) -> bool:
    return all(entry.is_folder for entry in (change.old, change.new) if entry)


def _verb(change: Change | RefChange) -> str:
    return "added" if change.old is None else "removed" if change.new is None else "changed"


def _detail(change: Change) -> str:
    old, new = change.old, change.new
    if new and new.is_link:
        return f" (a link to {_text(new.content or b'')})"
    if old and new and old.kind != new.kind:
        return f" (was a {'folder' if old.is_folder else 'link' if old.is_link else 'file'})"
    if old and new and old.mode != new.mode:
        return f" (mode {old.mode & 0o7777:o} to {new.mode & 0o7777:o})"
    return ""


def _ref_words(ref: RefChange, snapshot: Snapshot) -> str:
    values = [v[:100] if v.startswith(b"ref:") else v[:10] for v in (ref.old, ref.new) if v]
    return f"{_ref_name(ref.path, snapshot)} ({_text(b' to '.join(values))})"


def _ref_name(ref: bytes, snapshot: Snapshot) -> str:
    common = snapshot.repository_of(ref) or b""
    name = ref.removeprefix(common + b"/refs/")
    for folder, word in {b"heads/": b"branch ", b"tags/": b"tag "}.items():
        if name.startswith(folder):
            name = word + name.removeprefix(folder)
    place = f" in {shown(common, snapshot)}" if len(snapshot.repositories) > 1 else ""
    return f"git {_text(name)}{place}"
