"""How late server-sent events are after the door, over ten minutes with one long silence."""

import asyncio
import time
from statistics import median, quantiles

import trustme

from tests.door.gate import DoorGate, site
from tests.door.origin import Origin

PAUSES = [0.2] * 1200 + [120] + [0.2] * 1200


def events(call):
    call.begin(content_type="text/event-stream", transfer_encoding="chunked")
    for pause in PAUSES:
        time.sleep(pause)
        call.chunk(b"data: %f\n\n" % time.time())
    call.chunk(b"")


def delays(folder):
    authority = trustme.CA()
    with Origin(authority) as model:
        model.routes["/"] = events
        with DoorGate(
            folder, site("model", model.place, token="env:SITE_TOKEN"), authority
        ) as gate:
            lines = gate.sandbox(f"curl -sSN {model.url}").stdout
            found = [time.time() - float(line.split()[1]) for line in lines if line.strip()]
    assert len(found) == len(PAUSES)
    return [1000 * each for each in found]


async def streaming(folder):
    found = await asyncio.to_thread(delays, folder)
    late = f"median {median(found):.1f} ms, p99 {quantiles(found, n=100)[98]:.1f} ms"
    yield f"From the server to curl in a sandbox, for each of {len(found):,} events", late
