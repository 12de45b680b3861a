"""The gate's yes to a call: waiting for it, keeping it for reads, and losing it in mid-stream."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable

from sayso_adapters.door.errors import TurnedAway
from sayso_adapters.door.gate_client import GateClient
from sayso_adapters.door.protocol import Ask, CallStatus, Check, Checked, Settings, Spend, Wait
from sayso_adapters.door.stream import Stream

# A call goes out only on what the gate said this recently.
FRESH_SECONDS = 0.05
# Open connections are checked this often, and are cut if the gate takes too long to answer.
WATCH_SECONDS = 0.1
GATE_PATIENCE = 10


class Permit:
    def __init__(self, answer: CallStatus) -> None:
        self.request_id, self.attempt = answer.request_id, answer.attempt
        self.checked_at = time.monotonic()
        self.why_cut: TurnedAway | None = None
        self.cutters: set[Callable[[], None]] = set()  # one for each open connection


class Permits:
    def __init__(self, gate: GateClient, on_settings: Callable[[Settings], None]) -> None:
        self._gate, self._on_settings = gate, on_settings
        self._hold = 0.0
        self._needs_settings = True
        self._checked_at = -FRESH_SECONDS
        self._checking: asyncio.Task[TurnedAway | None] | None = None
        self._to_check: set[Permit] = set()
        self._reads: dict[str, Permit] = {}  # by host:port
        self._asking: dict[str, asyncio.Task[Permit | TurnedAway]] = {}
        self.read_counts: Counter[str] = Counter()

    async def refresh(self, permit: Permit | None = None) -> None:
        """Makes sure that the settings, and this permit, are as the gate has them now."""
        oldest = time.monotonic() - FRESH_SECONDS
        while (permit.checked_at if permit else self._checked_at) < oldest:
            if permit:
                if permit.why_cut:
                    return
                self._to_check.add(permit)
            if failure := await self._shared_check():
                raise failure

    async def for_read(self, place: str, ask: Callable[[], Ask]) -> Permit:
        """One yes serves all reads of a host, and all that wait for it share one ask."""
        if permit := self._reads.get(place):
            await self.refresh(permit)
        if permit is None or permit.why_cut:
            if place not in self._asking:
                self._asking[place] = asyncio.create_task(self._ask_to_read(place, ask()))
            found = await asyncio.shield(self._asking[place])
            if isinstance(found, TurnedAway):
                raise TurnedAway(found.status, found.code, found.words, is_audited=found.is_audited)
            permit = found
        self.read_counts[place] += 1
        return permit

    async def _ask_to_read(self, place: str, ask: Ask) -> Permit | TurnedAway:
        self._reads.pop(place, None)
        try:
            permit = await self.held(ask)
            await self.spend(permit)
        except TurnedAway as refusal:
            return refusal
        finally:
            del self._asking[place]
        self._reads[place] = permit
        return permit

    async def held(self, ask: Ask, client: Stream | None = None) -> Permit:
        """Holds the call while its card waits. A program that has left spends no yes."""
        answer: CallStatus = await self._gate.call(ask, CallStatus)
        if answer.status == "pending":
            wait = Wait(answer.request_id, self._hold)
            waiting = asyncio.create_task(
                self._gate.call(wait, CallStatus, patience=self._hold + 30)
            )
            try:
                if client:
                    await asyncio.wait((waiting, client.ended), return_when="FIRST_COMPLETED")
                    if client.ended.done():
                        raise ConnectionResetError
                answer = await waiting
            finally:
                waiting.cancel()
        if answer.status != "approved":
            raise TurnedAway(403, answer.status, answer.words, is_audited=True)
        return Permit(answer)

    async def spend(self, permit: Permit) -> None:
        """On disk when this returns."""
        await self._gate.call(Spend(permit.request_id))

    def watch(self, permit: Permit, cut: Callable[[], None]) -> None:
        """Until `cut` is taken out of the permit's cutters, it is called if the permit ends."""
        permit.cutters.add(cut)
        self._to_check.add(permit)
        if permit.why_cut:
            cut()

    async def keep_watch(self) -> None:
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            await self.settle()

    async def settle(self) -> None:
        if self._to_check or self.read_counts:
            await self._shared_check()

    async def _shared_check(self) -> TurnedAway | None:
        if self._checking is None or self._checking.done():
            self._checking = asyncio.create_task(self._check())
        return await asyncio.shield(self._checking)

    async def _check(self) -> TurnedAway | None:
        began, permits = time.monotonic(), [each for each in self._to_check if not each.why_cut]
        self._to_check = {permit for permit in permits if permit.cutters}
        ids = [permit.request_id for permit in permits]
        check = Check(ids, dict(self.read_counts), self._needs_settings)
        self.read_counts.clear()
        try:
            checked: Checked = await self._gate.call(check, Checked, patience=GATE_PATIENCE)
        except TurnedAway as failure:
            self._needs_settings = True
            for permit in permits:
                _cut(permit, failure)
            return failure
        if checked.settings:
            self._hold, self._needs_settings = checked.settings.hold_seconds, False
            self._on_settings(checked.settings)
        self._checked_at = began
        for permit in permits:
            permit.checked_at = began
            if why := checked.cut.get(permit.request_id):
                _cut(permit, TurnedAway(403, "cut", why, is_audited=True))
        return None


def _cut(permit: Permit, why: TurnedAway) -> None:
    permit.why_cut = why
    while permit.cutters:
        permit.cutters.pop()()
