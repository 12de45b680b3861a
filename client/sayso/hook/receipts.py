"""What the run for a tool call leaves for the run that answers the host's request about it.

A receipt is a file beside the profiles, where the agent may not write. It is named by a hash of the
call, and works once. Where one is missing, a person is asked, so a failure here costs only a card.
"""

# ruff: noqa: PTH103, PTH107, PTH118, PTH120, PTH123 (pathlib is slow to import)

import json
import os
import time
from contextlib import suppress

from sayso import profile
from sayso.hook.events import Run
from sayso.hook.hashing import digest

SEEN = "seen"  # A person said yes to this very call, or it was allowed as an escalation.
UNSEEN = "unseen"  # A rule or a grant allowed it.
LIFETIME = 600  # seconds


def leave(run: Run, receipt: str) -> None:
    if not (path := _path(run)):
        return
    with suppress(OSError):
        os.makedirs(folder := os.path.dirname(path), mode=0o700, exist_ok=True)
        with open(path, "w") as file:
            file.write(receipt)
        # One call in sixteen clears up, since a busy agent leaves hundreds.
        for each in list(os.scandir(folder)) if path.endswith("0") else ():
            if _is_stale(each.path):
                os.remove(each.path)


def take(run: Run) -> str | None:
    if not (path := _path(run)):
        return None
    with suppress(OSError), open(path) as file:
        was_fresh = not _is_stale(path)
        os.remove(path)  # Of two that race, this fails for one.
        return file.read() or None if was_fresh else None
    return None


def _is_stale(path: str) -> bool:
    return time.time() - os.stat(path).st_mtime > LIFETIME  # noqa: PTH116


def _path(run: Run) -> str | None:
    host, fields = run.host, run.fields
    tool, arguments = fields.get(host.tool_field), fields.get(host.arguments_field)
    if not (
        fields.get("hook_event_name") and isinstance(tool, str) and isinstance(arguments, dict)
    ):
        return None
    # A host may add the reason to its request only.
    arguments = {k: v for k, v in arguments.items() if k != host.reason_fields.get(tool)}
    origin = [fields.get(name) for name in ("session_id", "agent_id", "turn_id", "cwd")]
    name = digest(json.dumps([host.name, origin, tool, arguments], sort_keys=True).encode())
    return os.path.join(profile.folder_name(), "receipts", name)
