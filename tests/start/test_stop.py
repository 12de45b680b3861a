"""Stop, for a session that `saysod start` made."""

import asyncio
from pathlib import Path

import aiohttp
import pytest

from tests.inbox.conftest import Browser
from tests.start.scene import finished
from tests.support.process import BIN, Process, eventually

pytestmark = pytest.mark.real

BUSY = """trap '' TERM HUP; echo 21 >rate.py; rm tax.py; setsid sleep 31337 &
sayso ask deploy --params {} --reason tonight; sleep 300"""


def sleepers():
    found = (each.read_bytes() for each in Path("/proc").glob("[0-9]*/cmdline") if each.exists())
    return [each for each in found if each == b"sleep\x0031337\x00"]


async def page_of(link, session):
    async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as http:
        return (await (await Browser(http).sign_in(link)).get(f"sessions/{session}")).text


def test_stop_ends_its_processes_and_the_page_lists_what_it_changed(person):
    gate = person.configure()
    start = person.spawn("start", "--agent", "builder", "sh", "-c", BUSY)
    card = gate.card()
    assert sleepers()

    keys = {"SAYSO_URL": gate.url, "SAYSO_APPROVER_KEY": gate.key("owner")}
    stopped = Process([BIN / "sayso", "stop", card["session"]], env=person.env | keys).finish()
    assert "stopped by owner" in stopped.stdout

    done = finished(start)
    assert done.returncode == 1
    assert "stopped by owner" in done.stderr and "This start changed 2 files" in done.stderr
    eventually(lambda: not sleepers())
    [session] = gate.api("owner", "GET", "/v1/sessions")["items"]
    page = asyncio.run(page_of(person.saysod("login", "owner").stdout.strip(), session["id"]))
    assert 'added</span> <code class="what">rate.py' in page
    assert 'removed</span> <code class="what">tax.py' in page
