"""Who can reach an approver's topics. Whoever can read a button can press it."""

from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from enum import Enum

from sayso_adapters.finding import Finding
from sayso_adapters.ntfy.settings import NtfyPhone
from sayso_adapters.ntfy.wire import Ntfy, NtfyError

# Each probe costs one call of the server's rate limit.
TRUSTED_FOR = timedelta(minutes=1)

_Probe = Callable[[str], Awaitable[bool]]


class Flaw(Enum):
    """Why there are no buttons. The value is said in the notification."""

    OPEN_TOPIC = "Anyone can read this topic, so it shows no details or buttons."
    OPEN_REPLIES = "Anyone can read the reply topic, so there are no buttons."
    CLOSED_REPLIES = "The reply topic takes no presses, so there are no buttons."


class Access:
    """A probe with no clear answer raises NtfyError, so that doubt never yields a button."""

    def __init__(self, anonymous: Ntfy, now: Callable[[], datetime]) -> None:
        self._anonymous = anonymous
        self._now = now
        self._known: dict[tuple[_Probe, str], tuple[datetime, bool]] = {}

    async def flaw(self, phone: NtfyPhone) -> Flaw | None:
        if await self._cached(self._anonymous.can_read, phone.topic):
            return Flaw.OPEN_TOPIC
        if await self._cached(self._anonymous.can_read, phone.reply_topic):
            return Flaw.OPEN_REPLIES
        if not await self._cached(self._anonymous.can_write, phone.reply_topic):
            return Flaw.CLOSED_REPLIES
        return None

    async def examine(self, gate: Ntfy, name: str, phone: NtfyPhone) -> list[Finding]:
        subject, topic, replies = f"ntfy:@{name}", phone.topic, phone.reply_topic
        faults = []
        try:
            if not await gate.can_write(topic):
                faults.append((f"sayso cannot write to {topic}", f"sayso {topic} write-only"))
            if not await gate.can_read(replies):
                faults.append((f"sayso cannot read {replies}", f"sayso {replies} read-only"))
            if flaw := await self.flaw(phone):
                rule = f"{topic} deny" if flaw is Flaw.OPEN_TOPIC else f"{replies} write-only"
                faults.append((flaw.value.rstrip("."), f"everyone {rule}"))
        except NtfyError as error:
            cause, _, fix = str(error).partition(": ")
            return [Finding(subject, cause, fix)]
        return [
            Finding(subject, fault, f"on the ntfy server, run `ntfy access {rule}`")
            for fault, rule in faults
        ] or [Finding(subject, f"{topic} is private, and {replies} takes presses")]

    async def _cached(self, probe: _Probe, topic: str) -> bool:
        # One by one, so that under a rate limit each attempt gets further than the last.
        now, known = self._now(), self._known.get((probe, topic))
        if known is None or not known[0] <= now < known[0] + TRUSTED_FOR:
            known = self._known[probe, topic] = now, await probe(topic)
        return known[1]
