"""HTTP to the gate, and the one place that decides what is tried again.

No redirect is followed and no proxy variable is read, so a key goes only to the given URL.
"""

import json
import os
import re
import time
from _socket import socket
from collections.abc import Callable
from contextlib import closing, suppress

from sayso.errors import Invalid, Json, Refused, SaysoError, Undecided, Unreachable
from sayso.light_typing import TYPE_CHECKING, NamedTuple
from sayso.wire import Response, connect_tcp, connect_unix, exchange, quote

if TYPE_CHECKING:
    import ssl

UNIX = "unix:"
CONNECT_TIMEOUT = 3.0
ANSWER_TIMEOUT = 10.0
OUTAGE_RETRY_SECONDS = 1.5  # For a call with no deadline of its own.
RATE_LIMIT_RETRY_SECONDS = 300.0
PROXY_OUTAGES = (502, 503, 504)
MONTHS = "JanFebMarAprMayJunJulAugSepOctNovDec"

Pause = Callable[[float, SaysoError], None]
"""Sleeps for the given seconds before another try. It is told why, and may raise to give up."""


class Reply(NamedTuple):
    status: int
    body: Json


class _Outage(Unreachable):
    """A failure that a restart of the gate would explain."""


class _RateLimited(Undecided):
    seconds: float


class Transport:
    def __init__(
        self,
        url: str,
        key: str | None,
        ca: str | None = None,
        pause: Pause = lambda seconds, _why: time.sleep(seconds),
        on_connect: Callable[[socket], None] = lambda _connection: None,
    ) -> None:
        self._on_connect = on_connect  # Runs before anything is sent, and may raise.
        self._url = url
        self._socket = url.removeprefix(UNIX) if url.startswith(UNIX) else None
        secure, self._host, self._port, self._prefix = _parse(
            "http://localhost" if self._socket else url
        )
        self._tls = _tls_context(ca) if secure else None
        # With no key, the gate asks the kernel who is at this end of its socket.
        self._headers = {"Authorization": f"Bearer {key.strip()}"} if key else {}
        if key and not _is_one_word(key.strip()):
            raise Invalid("bad_key", "The key has a character that no key has. Copy it again.")
        self._pause = pause
        self._last_date = ("", 0.0)  # in the latest answer, and the time here at that moment

    def now(self) -> float:
        """The time on the gate's clock, which is the one that deadlines are set by."""
        date, received = self._last_date
        try:
            _weekday, day, month, year, clock, _zone = date.split()
            skew = timestamp(f"{year}-{MONTHS.index(month) // 3 + 1:02}-{day}T{clock}Z") - received
        except ValueError:
            skew = 0
        return time.time() + (skew if abs(skew) > 2 else 0)  # The header has only whole seconds.

    def call(
        self,
        method: str,
        path: str,
        body: Json | None = None,
        *,
        until: str | None = None,
        long_poll: int = 0,
    ) -> Reply:
        """Make one call, riding out an outage until the moment `until`. A refusal is never retried.

        `long_poll` is how many seconds the gate may keep the call open on purpose.
        """
        headers = {**self._headers, "Host": self._authority(), "User-Agent": "sayso"}
        data = None
        if body is not None:
            try:
                data = json.dumps(body, separators=(",", ":")).encode()
            except TypeError as error:
                raise Invalid("usage", f"{error}. Give text, numbers, lists or dicts.") from None
            # One key for every try, so that a lost answer never asks or spends twice.
            headers |= {"Content-Type": "application/json", "Idempotency-Key": os.urandom(16).hex()}
        started, limited, delay = time.monotonic(), 0.0, 0.1
        while True:
            try:
                return self._exchange(method, path, data, headers, long_poll)
            except _RateLimited as limit:
                limited += limit.seconds
                if limited > RATE_LIMIT_RETRY_SECONDS:
                    raise
                self._pause(limit.seconds, limit)
            except _Outage as outage:
                has_lasted = time.monotonic() - started - limited > OUTAGE_RETRY_SECONDS
                if has_lasted and not (until and self.now() <= timestamp(until)):
                    raise
                self._pause(delay, outage)
                delay = min(delay * 2, 1.0)

    def _exchange(
        self, method: str, path: str, data: bytes | None, headers: dict[str, str], long_poll: int
    ) -> Reply:
        try:
            with closing(self._connect()) as connection:
                self._on_connect(connection)
                connection.settimeout(ANSWER_TIMEOUT + long_poll)
                response = exchange(connection, method, self._prefix + path, headers, data or b"")
        except OSError as error:
            if self._tls:
                _refuse_lasting_tls_failure(error, self._url)
            raise self._outage(error.strerror or str(error)) from None
        if "date" in response.headers:
            self._last_date = response.headers["date"], time.time()
        return self._interpret(response, _json_object(response.content))

    def _authority(self) -> str:
        host = f"[{self._host}]" if ":" in self._host else self._host
        return host if self._port == (443 if self._tls else 80) else f"{host}:{self._port}"

    def _connect(self) -> socket:
        if self._socket:
            return connect_unix(self._socket, CONNECT_TIMEOUT)
        connection = connect_tcp(self._host, self._port, CONNECT_TIMEOUT)
        if self._tls:
            return self._tls.wrap_socket(connection, server_hostname=self._host)  # type: ignore[arg-type]
        return connection

    def _interpret(self, response: Response, body: Json | None) -> Reply:
        status = response.status
        if body is not None and status in (200, 201):
            return Reply(status, body)
        if status in PROXY_OUTAGES and (body or {}).get("retryable") is not False:
            raise self._outage(f"HTTP {status}")
        if body is None or status < 400 or "code" not in body:
            raise not_a_gate(f"HTTP {status} from {self._url}")
        code, detail = str(body["code"]), str(body.get("detail") or body["code"])
        if status == 429 and code == "rate_limited":
            limit = _RateLimited(code, detail, body)
            after = response.headers.get("retry-after", "")
            limit.seconds = max(int(after), 1) if after.isdecimal() else 1
            raise limit
        raise _kind_of(status)(code, detail, body)

    def _outage(self, cause: str) -> _Outage:
        return _Outage(
            "unreachable",
            f"Cannot reach the gate at {self._url}: {cause}. "
            "Start it with `saysod serve`, or point SAYSO_URL at where it runs.",
            {"retryable": True},
        )


def timestamp(moment: str) -> float:
    from datetime import datetime  # which a call that never waits does without

    return datetime.fromisoformat(moment).timestamp()


def not_a_gate(what: str) -> Unreachable:
    return Unreachable(
        "not_a_gate",
        f"The answer ({what}) is not one that a sayso gate gives. "
        "Check SAYSO_URL and any proxy in between; redirects are never followed.",
    )


def _is_one_word(text: str) -> bool:
    return text.isascii() and text.isprintable() and len(text.split()) == 1


def _kind_of(status: int) -> type[SaysoError]:
    if status in (401, 403, 409):
        return Refused
    if status == 429:
        return Undecided
    return Invalid if status < 500 else Unreachable


def _json_object(content: bytes) -> Json | None:
    try:
        value = json.loads(content)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _parse(url: str) -> tuple[bool, str, int, str]:
    """Split a URL into whether it uses TLS, its host, its port and its path prefix."""
    # urllib.parse is slow to import.
    if found := re.fullmatch(r"(\w+)://(?:\[(.+)\]|([^/:]+))(?::([0-9]{0,5}))?(/.*)?", url.strip()):
        scheme, host, path = found[1].lower(), (found[2] or found[3]).lower(), found[5] or ""
        port = int(found[4] or 0) or (443 if scheme == "https" else 80)
        with suppress(ValueError):
            if not (host.isascii() and all(0 < len(label) < 64 for label in host.split("."))):
                host = host.encode("idna").decode()
            allowed = r"[0-9a-f.]*:[0-9a-f:.]+(%\w+)?" if found[2] else r"[\w.-]+"
            is_plain = re.fullmatch(allowed, host) and "?" not in path and "#" not in path
            if scheme in ("http", "https") and is_plain and port < 2**16:
                return scheme == "https", host, port, quote(path.rstrip("/"), safe=b"/%")
    # The URL is not repeated, since it may hold a password.
    raise Invalid(
        "bad_url",
        "SAYSO_URL, or `url` in the profile, must look like https://HOST[:PORT][/PREFIX] "
        "or unix:PATH.",
    )


def _tls_context(ca: str | None) -> "ssl.SSLContext":
    from sayso.tls import trusting  # ssl is slow to import, and a local gate needs none.

    try:
        return trusting(ca)
    except OSError as error:
        raise Invalid(
            "bad_ca",
            f"Cannot load the CA file {ca}: {error.strerror}. "
            "SAYSO_CA, or `ca` in the profile, must name a PEM certificate.",
        ) from None


def _refuse_lasting_tls_failure(error: OSError, url: str) -> None:
    from sayso.tls import tls_failure

    failure = tls_failure(error, "set SAYSO_CA to the file of the CA that signed it")
    if failure and (failure.is_lasting or failure.is_in_certificate):
        code = "bad_certificate" if failure.is_in_certificate else "bad_tls"
        raise Unreachable(code, failure.sentence(url)) from None
