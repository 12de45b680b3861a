"""What each principal has in flight: calls, and the bytes of their large bodies and answers."""

from collections import defaultdict
from typing import cast

from aiohttp import web
from msgspec import Struct

from sayso_adapters.serving.bodies import MAX_BODY
from sayso_adapters.serving.connections import Connection
from sayso_gate.errors import Refusal

LARGE = 64 * 2**10
MOST_BYTES = 16 * 2**20
_BYTES = f"{MOST_BYTES // 2**20} MiB of large bodies and unread answers"


def is_large(response: web.Response) -> bool:
    return (response.content_length or 0) > LARGE


class _Load(Struct):
    calls: int = 0
    size: int = 0


class InFlightCall(Struct):
    http: web.Request
    load: _Load
    size: int = 0

    def hold(self, response: web.Response) -> web.Response:
        """An answer stays in memory until its client has read it."""
        if not self.grow_to(response.content_length or 0):
            if self.http.method != "GET":  # it has taken effect, so a refusal would be untrue
                cast(Connection, self.http.protocol).cut_off()
            del response  # the traceback would keep it
            raise _busy(_BYTES)
        return response

    def grow_to(self, size: int) -> bool:
        if size > max(LARGE, self.size):
            others = self.load.size - self.size
            if others and others + size > MOST_BYTES:
                return False
            self.load.size, self.size = others + size, size
        return True

    def release(self) -> None:
        self.load.calls -= 1
        self.load.size -= self.size


class InFlightLimits:
    def __init__(self) -> None:
        self._loads: defaultdict[str, _Load] = defaultdict(_Load)

    def admit(self, http: web.Request, name: str, most_calls: int) -> InFlightCall:
        """With `most_calls` at 0, only bytes are bounded."""
        admitted, size = InFlightCall(http, self._loads[name]), _body_size(http)
        if most_calls and admitted.load.calls >= most_calls:
            raise _busy(f"{most_calls} calls")
        if not admitted.grow_to(size):
            raise _busy(_BYTES)
        admitted.load.calls += 1
        cast(Connection, http.protocol).admit(size, admitted.release)
        return admitted


def _body_size(http: web.Request) -> int:
    if http.content.is_eof():
        return http.content.total_bytes
    size = http.content_length or MAX_BODY
    return size if size <= MAX_BODY else 0  # it is refused unread


def _busy(limit: str) -> Refusal:
    detail = f"One principal may have {limit} in flight. Let some calls finish."
    return Refusal("rate_limited", detail, retry_after=1)
