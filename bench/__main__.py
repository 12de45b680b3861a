"""python -m bench [PART...]"""

import resource
import sys
import tempfile
from pathlib import Path

import uvloop

from bench import (
    disk,
    door,
    interfaces,
    neighbours,
    scale,
    sessions,
    snapshots,
    starts,
    streaming,
    throughput,
    waiting,
)

PARTS = {
    "compare": throughput.compare,
    "disk": disk.disk,
    "waiting": waiting.waiting,
    "interfaces": interfaces.interfaces,
    "neighbours": neighbours.neighbours,
    "door": door.door,
    "starts": starts.starts,
    "streaming": streaming.streaming,
    "expiry": scale.expiry,
    "search": scale.search,
    "million": scale.million,
    "sessions": sessions.sessions,
    "snapshots": snapshots.snapshots,
    "soak": throughput.soak,
}


async def main(names):
    print("| Measure | Result |\n|---|---|")
    for name in names:
        # Not in the system's temporary folder, which may be in memory, where a sync is free.
        with tempfile.TemporaryDirectory(dir=".real") as folder:
            async for measure, result in PARTS[name](Path(folder).absolute()):
                print(f"| {measure} | {result} |", flush=True)


if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"Unknown: {', '.join(unknown)}. The parts are {', '.join(PARTS)}.")
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
uvloop.run(main(sys.argv[1:] or PARTS))
