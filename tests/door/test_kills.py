"""kill -9 of the gate and of the door, in turn, while programs write. KILLS says how often."""

import http.client
import itertools
import os
import random
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
import trustme

from tests.door.bare import BareDoor
from tests.door.gate import DoorGate, site
from tests.door.origin import Origin
from tests.door.scene import ROOMY
from tests.support.process import eventually

pytestmark = pytest.mark.real

KILLS = int(os.environ.get("KILLS", "2"))
SEED = int(os.environ.get("KILL_SEED", "1"))
PROGRAMS = 8
CUT_OFF = (OSError, http.client.HTTPException)


class Load:
    """Each write's body is a number. It gets one yes at most, and every fifth gets none."""

    def __init__(self, gate, door, url):
        self.gate, self.door, self.url = gate, door, url
        self.over = threading.Event()
        self.approved = {}  # the id of the one request that was approved, by number
        self.answered = Counter()  # how often a program got the server's answer, by number
        # Two programs make each write, so that they compete for its yes.
        self._numbers = (each // 2 for each in itertools.count())
        self._taking = threading.Lock()

    def program(self):
        """Repeats each write until it is told no, even after it has gone out."""
        while not self.over.is_set():
            with self._taking:
                number = next(self._numbers)
            while not self.over.is_set() and self._write(number) != "denied":
                time.sleep(0.01)

    def _write(self, number):
        with suppress(*CUT_OFF):
            got = self.door.call("POST", self.url, b"%d" % number)
            if got.status == 200:
                with self._taking:
                    self.answered[number] += 1
            return got.refusal
        return None

    def approver(self):
        while not self.over.wait(0.01):
            with suppress(*CUT_OFF):
                for request in self.gate.pending():
                    number, request_id = int(request["params"]["body"]), request["id"]
                    is_yes = number % 5 and self.approved.setdefault(number, request_id)
                    verdict = {"verdict": "approve" if is_yes == request_id else "deny"}
                    self.gate.api("owner", "POST", f"/v1/requests/{request_id}/decision", verdict)


def children(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for each in lists for child in each.read_text().split()]


def doors_of(gate):
    return [door for forker in children(gate.process.pid) for door in children(forker)]


def kill_in_turn(gate, api):
    moments = random.Random(SEED)

    def let_writes_flow():
        arrived = len(api.arrivals)
        eventually(lambda: len(api.arrivals) > arrived + 2)
        time.sleep(moments.uniform(0, 0.2))

    for kill in range(KILLS):
        let_writes_flow()
        if kill % 2:
            gate.kill()
            gate.start()
        else:
            [door] = doors_of(gate)
            os.kill(door, signal.SIGKILL)
    let_writes_flow()


def test_kill_9_sends_no_write_twice_or_without_its_yes(tmp_path):
    ca = trustme.CA()
    with (
        Origin(ca) as api,
        DoorGate(tmp_path, ROOMY + site("api", api.place), ca) as gate,
        BareDoor(gate) as door,
        ThreadPoolExecutor(PROGRAMS + 1) as threads,
    ):
        load = Load(gate, door, f"{api.url}/notes")
        jobs = [threads.submit(job) for job in (load.approver, *[load.program] * PROGRAMS)]
        try:
            kill_in_turn(gate, api)
        finally:
            load.over.set()
            gate.kill()  # which ends the calls that are held
        for job in jobs:
            job.result()

    gate.saysod("audit", "verify")
    spent = Counter(entry["request"] for entry in gate.events("token.redeemed"))
    copies = Counter(int(each.body) for each in api.arrivals if each.body)
    assert set(copies.values()) == set(spent.values()) == {1}
    assert all(load.approved.get(number) in spent for number in copies)
    assert load.answered <= copies
    print(
        f"{KILLS} kills: {len(load.approved)} writes approved, {len(spent)} spent,",
        f"{len(copies)} arrived, {len(load.answered)} answered,",
        f"{len(gate.events('request.denied'))} cards denied",
    )
