"""Who can reach an approver's topics. Whoever can read a button can press it."""

from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from enum import Enum

from sayso_adapters.ntfy.settings import NtfyPhone
from sayso_adapters.ntfy.wire import Ntfy

# Each probe costs one call of the server's rate limit.
TRUSTED_FOR = timedelta(minutes=1)
# A sound reply topic is trusted longer for sending: no card is lost or leaked if it has changed.
REPLIES_TRUSTED_FOR = timedelta(hours=1)

_Probe = Callable[[str], Awaitable[bool]]


class Flaw(Enum):
    """Why there are no buttons. The value is said in the notification."""

    OPEN_TOPIC = "Anyone can read this topic, so it shows no details or buttons."
    OPEN_REPLIES = "Anyone can read the reply topic, so there are no buttons."
    CLOSED_REPLIES = "The reply topic takes no presses, so there are no buttons."


class Access:
    """A probe with no clear answer raises NtfyError, so that doubt never yields a button."""

    def __init__(self, anonymous: Ntfy, now: Callable[[], datetime]) -> None:
        self.anonymous = anonymous
        self._now = now
        self._known: dict[tuple[_Probe, str], tuple[datetime, bool]] = {}

    async def is_open(self, topic: str) -> bool:
        return not await self._answers(False, self.anonymous.can_read, topic, TRUSTED_FOR)

    async def flaw(self, phone: NtfyPhone) -> Flaw | None:
        anonymous, replies = self.anonymous, phone.reply_topic
        if await self.is_open(phone.topic):
            return Flaw.OPEN_TOPIC
        if not await self._answers(False, anonymous.can_read, replies, REPLIES_TRUSTED_FOR):
            return Flaw.OPEN_REPLIES
        if not await self._answers(True, anonymous.can_write, replies, REPLIES_TRUSTED_FOR):
            return Flaw.CLOSED_REPLIES
        return None

    async def _answers(self, wanted: bool, probe: _Probe, topic: str, trust: timedelta) -> bool:
        # Kept one by one, so that under a rate limit each attempt gets further than the last.
        now = self._now()
        if known := self._known.get((probe, topic)):
            asked_at, answer = known
            if asked_at <= now < asked_at + (trust if answer == wanted else TRUSTED_FOR):
                return answer == wanted
        answer = await probe(topic)
        self._known[probe, topic] = now, answer
        return answer == wanted
