"""ntfy's HTTP API. No answer's text is kept in an error: the server echoes buttons' secrets."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import aiohttp

from sayso.tls import tls_failure
from sayso_adapters.network.answers import json_of
from sayso_adapters.network.failures import CallFailed, never_connected

Json = dict[str, Any]

_DAILY_QUOTA = 42908
_TOO_MANY_LOGINS = 42909
_REFILL_SECONDS = 5  # ntfy sends no Retry-After; by default it allows one more call this often
_LONGEST_WAIT = 60
_NOT_NTFY = "the answer was not ntfy's: check its url, and any proxy in between"
_LONGEST_LINE = 64 * 1024
# Keepalives come every 45 s.
_STREAM_TIMEOUT = aiohttp.ClientTimeout(total=None, connect=30, sock_read=100)
# ntfy keeps one login for each address, and can take calls that overlap for each other's.
_LOCKS: WeakValueDictionary[tuple[int, str], asyncio.Lock] = WeakValueDictionary()
_LOCK_SECONDS = 1  # a call that hangs must not hold up the rest


class NtfyError(CallFailed):
    pass


class BadToken(NtfyError):
    def __init__(self) -> None:
        super().__init__(
            "ntfy refused the token: make one with `ntfy token add`, store it, and reload", 401
        )


class QuotaUsed(NtfyError):
    def __init__(self) -> None:
        super().__init__("ntfy's daily quota is used up until 00:00 UTC: set daily_limit", 429)


class RateLimited(NtfyError):
    def __init__(self, why: str, seconds: float) -> None:
        super().__init__(why, 429)
        self.seconds = seconds


class Usage(NamedTuple):
    messages: int  # counted against today's quota
    has_tier: bool  # the user has limits of its own, and does not share its address's


class Ntfy:
    """One identity on one server. Without a token it is anonymous."""

    def __init__(self, http: aiohttp.ClientSession, url: str, token: str | None = None) -> None:
        self._http = http
        self._url = url.rstrip("/")
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._lock = _LOCKS.setdefault((id(http), self._url), asyncio.Lock())
        self._token_refused = False
        self._wait = _REFILL_SECONDS

    async def publish(self, message: Json) -> None:
        body = json.dumps(message, ensure_ascii=False).encode()  # escapes count against 8 KiB
        payload = aiohttp.BytesPayload(body, content_type="application/json")
        async with self._open("POST", "", data=payload) as response:
            stored = await json_of(response)
        if not (isinstance(stored, dict) and isinstance(stored.get("id"), str)):
            raise NtfyError(_NOT_NTFY)

    async def usage(self) -> Usage:
        """The server's rate limit does not count this call."""
        async with self._open("GET", "v1/account") as response:
            match await json_of(response):
                case {"stats": {"messages": int(messages)}, "limits": {"basis": basis}}:
                    return Usage(messages, has_tier=basis == "tier")
        raise NtfyError(_NOT_NTFY)

    async def clear(self, topic: str, sequence_id: str) -> None:
        """Dismisses a notification. Servers before 2.16 cannot, and that is no failure."""
        try:
            await self._call("PUT", f"{topic}/{sequence_id}/clear")
        except NtfyError as error:
            if error.status not in (404, 405):
                raise

    async def can_read(self, topic: str) -> bool:
        return await self._is_allowed("GET", f"{topic}/json?poll=1")

    async def can_write(self, topic: str) -> bool:
        """ntfy checks access before the priority, so this stores nothing and costs no quota."""
        try:
            return await self._is_allowed("POST", f"{topic}?priority=sayso-check")
        except NtfyError as error:
            if error.status != 400:
                raise
            return True

    @asynccontextmanager
    async def subscribe(self, topic: str, since: str) -> AsyncIterator[AsyncIterator[Json]]:
        """The topic's messages after an id, or `all`, and then each new one."""
        options = {"params": {"since": since}, "timeout": _STREAM_TIMEOUT}
        async with self._open("GET", f"{topic}/json", **options) as response:
            yield messages(response.content.iter_any())

    async def _is_allowed(self, method: str, path: str) -> bool:
        try:
            await self._call(method, path)
        except NtfyError as error:
            if error.status not in (401, 403) or isinstance(error, BadToken):
                raise
            return False
        return True

    async def _call(self, method: str, path: str) -> None:
        async with self._open(method, path):
            pass

    @asynccontextmanager
    async def _open(
        self, method: str, path: str, **options: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        if self._token_refused:  # thirty bad logins lock out the whole address
            raise BadToken
        try:
            async with self._one_at_a_time():
                response = await self._http.request(
                    method,
                    f"{self._url}/{path}",
                    headers=self._headers,
                    allow_redirects=False,
                    **options,
                )
            async with response:
                if response.status != 429:
                    self._wait = _REFILL_SECONDS
                if response.status // 100 != 2:
                    code = _parsed(await response.content.read(_LONGEST_LINE)).get("code")
                    raise self._error(response.status, code)
                yield response
        except (aiohttp.ClientError, TimeoutError) as error:
            why = (
                f"ntfy cannot be reached ({type(error).__name__}): check its url, and that it runs"
            )
            if tls := tls_failure(error):
                why = f"{tls.headline('ntfy')}: {tls.fix}"
            raise NtfyError(why, never_left=never_connected(error), tls=tls) from None

    @asynccontextmanager
    async def _one_at_a_time(self) -> AsyncIterator[None]:
        held = False
        with suppress(TimeoutError):
            async with asyncio.timeout(_LOCK_SECONDS):
                held = await self._lock.acquire()
        try:
            yield
        finally:
            if held:
                self._lock.release()

    def _error(self, status: int, code: object) -> NtfyError:
        if status == 401 and self._headers:
            self._token_refused = True
            return BadToken()
        if status in (401, 403):
            return NtfyError("ntfy denied access to a topic: `saysod doctor` has the rule", status)
        if code == _DAILY_QUOTA:
            return QuotaUsed()
        if code == _TOO_MANY_LOGINS:
            why = "ntfy has locked this address out: stop whatever here uses a bad login"
            return RateLimited(why, _LONGEST_WAIT)
        if status == 429:
            wait, self._wait = self._wait, min(self._wait * 2, _LONGEST_WAIT)
            why = "ntfy is rate limiting: add this host to visitor-request-limit-exempt-hosts"
            return RateLimited(why, wait)
        return NtfyError(f"ntfy answered HTTP {status}: check its url and its log", status)


async def messages(chunks: AsyncIterator[bytes]) -> AsyncIterator[Json]:
    """Strangers write to this stream, so a line of any length or shape is only skipped."""
    rest = b""
    async for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        if len(rest) > _LONGEST_LINE:
            rest = b"!"  # whatever follows on this line cannot parse
        for event in map(_parsed, lines):
            is_whole = all(isinstance(event.get(field), str) for field in ("id", "message"))
            if event.get("event") == "message" and is_whole:
                yield event


def _parsed(line: bytes) -> Json:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(line), dict):
            return value
    return {}
