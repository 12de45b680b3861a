"""What a tool call adds to the store: the real hook's whole exchange, once it is indexed.

The calls are those of the folder that RECORDINGS names. They are the hook's input, and never run.
"""

import json
import logging
import os
import sqlite3
import tempfile
import uuid
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from statistics import mean
from types import SimpleNamespace

from bench.replay.playing import play
from bench.replay.reading import Call, Recording, recordings_in
from sayso_adapters.store.audit_log import pack_oldest
from sayso_adapters.store.ids import LAST_ID
from sayso_bot.home.erasing import erase_all_due
from sayso_bot.home.folder import Home
from sayso_bot.home.opening import open_home
from sayso_gate.records import Request

_OPTIONS = SimpleNamespace(git=False, allow_tests=True, fast=True, sessions=True)
# By a word in the name of each table and index. The first that fits takes it.
_PARTS = {
    "search": "the search index",
    "audit": "the audit log",
    "idempotency": "idempotency keys",
    "requests_": "indexes of requests",
    "requests": "requests with their params",
    "": "sessions and the rest",
}


def _recorded(folder):
    """As one project, so that one store holds them all."""
    recordings = recordings_in(Path(folder).resolve())
    assert recordings, f"{folder} has no recording"
    calls = [call for each in recordings for call in each.calls]
    return Recording("all", calls, {k: v for each in recordings for k, v in each.files.items()})


def _generated():
    calls = []
    for number in range(500):
        path = f"@PROJECT@/src/part_{number}.py"
        for tool, arguments in (
            ("Read", {"file_path": path}),
            ("Bash", {"command": f"wc -l src/part_{number}.py"}),
            ("Edit", {"file_path": path, "old_string": "limit = 1", "new_string": "limit = 2"}),
        ):
            calls.append(Call("claude-code", str(number // 50), tool, arguments, "@PROJECT@"))
    return Recording("generated", calls)


def _play(recording, root):
    logging.disable(logging.WARNING)
    sessions = {call.session: str(uuid.uuid4()) for call in recording.calls}  # as hosts name them
    calls = [replace(call, session=sessions[call.session]) for call in recording.calls]
    for _ in play(replace(recording, calls=calls), root, _OPTIONS):
        pass


async def _store_after(recording, root):
    """Its requests, and the bytes of each part, once the work that follows a call is done."""
    # The hook needs a main thread, and an environment of its own.
    with ProcessPoolExecutor(1, get_context("spawn")) as apart:
        apart.submit(_play, recording, root).result()
    async with open_home(Home(root / "gate")) as home:
        await erase_all_due(home.gate, home.store)
        while await home.store.indexer.catch_up(LAST_ID, 60) or await pack_oldest(
            home.store.engine
        ):
            pass
        requests = await home.store.state.all(Request)
    file, sizes = root / "gate/sayso.db", dict.fromkeys(_PARTS.values(), 0)
    with closing(sqlite3.connect(file)) as store:
        for name, size in store.execute("SELECT name, SUM(pgsize) FROM dbstat GROUP BY name"):
            sizes[next(part for word, part in _PARTS.items() if word in name)] += size
    return requests, sizes | {"free pages": file.stat().st_size - sum(sizes.values())}


def _length(value):
    return len(json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode())


async def disk(_folder):
    folder = os.environ.get("RECORDINGS")
    with tempfile.TemporaryDirectory(prefix="") as temporary:
        root = Path(temporary).resolve()
        _, empty = await _store_after(Recording("none"), root / "0")
        requests, full = await _store_after(_recorded(folder) if folder else _generated(), root)
    added = {part: (size - empty[part]) / len(requests) for part, size in full.items()}
    params = mean(_length(each.action.params) for each in requests)
    cards = sum(each.asked_person for each in requests)
    calls = f"{len(requests):,} {'recorded' if folder else 'generated'} calls, {cards} with a card"
    yield f"Disk for each of {calls}", f"{sum(added.values()):,.0f} bytes"
    yield f"The same, beyond its {params:,.0f} of params", f"{sum(added.values()) - params:,.0f}"
    yield "Its parts", ", ".join(f"{part} {size:,.0f}" for part, size in added.items())
