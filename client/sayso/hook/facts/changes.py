"""What a write or a delete would lose."""

import os

from sayso.errors import Json
from sayso.hook.facts.disk import LARGEST, Unknown, content
from sayso.hook.facts.ledger import Ledger
from sayso.hook.facts.workspace import Workspace

_LINES_SHOWN = 5
_LONGEST_LINE = 200
_LEAST_KEPT = 0.1  # of a file's text, for a change to count as an edit


def of(workspace: Workspace, ledger: Ledger, question: Json, place: Json) -> Json:
    """Also tells the ledger what the file will hold, if none of that is anyone else's work."""
    path, use = place["path"], question["use"]
    held = content(path, LARGEST + 1)
    is_own = bool(place.get("is_scratch")) or (os.path.isfile(path) and ledger.is_own(path, held))
    after = _after(held, question)
    if question.get("is_moved"):
        ledger.forget(path)
        if use == "delete":
            return {}
    is_spare = is_own or not held.strip() or _is_in_git(workspace, path, held)
    is_replaced = use == "overwrite" or (use == "edit" and _is_emptied(held, question))
    kept = set() if is_spare else {line for line in (after or b"").splitlines() if line.strip()}
    # While a line of someone else's stays, the file is still theirs.
    becomes_own = is_spare or (use == "overwrite" and kept.isdisjoint(held.splitlines()))
    if use != "delete" and not question.get("is_moved") and becomes_own:
        ledger.expect(path, after)
    if is_spare or not (is_replaced or use == "delete"):
        return {"is_own": is_own and use == "delete"}
    lines = [line for line in held.splitlines() if line not in kept and line.strip()]
    if not lines:
        return {}
    lost: Json = {"lines": len(lines), "size": os.path.getsize(path)}
    # Only what the agent could have read without a card.
    if place.get("project") and not place.get("credential") and b"\0" not in held:
        first = (line.decode(errors="replace") for line in lines[:_LINES_SHOWN])
        lost["start"] = "\n".join(line if len(line) <= _LONGEST_LINE else "…" for line in first)
    return {"lost": lost}


def _is_in_git(workspace: Workspace, path: str, held: bytes) -> bool:
    try:
        git = workspace.git_at(path)
        return git is not None and git.has_committed(path, held)
    except Unknown:
        return False


def _after(held: bytes, question: Json) -> bytes | None:
    """The file's next content, where the call spells it out."""
    if "text" in question:
        return str(question["text"]).encode()
    for old, new, everywhere in question.get("edits", ()):
        if not old or old.encode() not in held:
            return None
        held = held.replace(old.encode(), new.encode(), -1 if everywhere else 1)
    return held if question.get("edits") else None


def _is_emptied(held: bytes, question: Json) -> bool:
    """Tools match an edit's old text loosely, so white space is left out."""
    before = text = b"".join(held.split())
    for *texts, everywhere in question.get("edits", ()):
        old, new = (b"".join(each.encode().split()) for each in texts)
        if old:
            text = text.replace(old, new, -1 if everywhere else 1)
        if len(text) > 2 * LARGEST:
            raise Unknown
    return len(text) < len(before) * _LEAST_KEPT
