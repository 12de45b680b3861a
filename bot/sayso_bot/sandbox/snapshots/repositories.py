"""Finds the git data that a start in a folder can change."""

import os
from pathlib import Path

from sayso_bot.sandbox.snapshots.model import Snapshot, is_within_any, parent
from sayso_bot.sandbox.workspace import locating


def checked_out_in(snapshot: Snapshot) -> dict[bytes, list[bytes]]:
    """A repository around the folder is not among them, since no sandbox is let into it."""
    workdir = Path(os.fsdecode(snapshot.workdir))
    found: dict[bytes, list[bytes]] = {}
    for path in [path for path in snapshot.entries if path.endswith(b"/.git")]:
        if checkout := locating.checkout_at(Path(os.fsdecode(parent(path))), workdir):
            found.setdefault(bytes(checkout.common), []).append(bytes(checkout.git_dir))
    # A submodule's data lies in its parent's, and goes with it.
    return {
        common: own for common, own in found.items() if not is_within_any(parent(common), found)
    }
