"""HTTP/1.1 messages. The door parses each with llhttp and frames it anew, so none hides another."""

from collections import deque
from collections.abc import Iterable

import httptools

from sayso_adapters.door.stream import Stream

LONGEST_HEAD = 2**16

Headers = list[tuple[str, str]]  # names in lower case; each character stands for one byte

# About one connection, or about framing, which the door does itself.
_NOT_PASSED_ON = frozenset(
    {"connection", "keep-alive", "te", "trailer", "transfer-encoding", "content-length"}
    | {"proxy-connection", "proxy-authorization", "upgrade", "expect", "host", "alt-svc"}
)


class BadMessage(Exception):
    pass


def _head_too_long() -> BadMessage:
    return BadMessage(f"its headers are over the limit of {LONGEST_HEAD // 1024} kB")


class Head:
    method: str  # of a request
    status: int  # of an answer
    is_old: bool  # HTTP/1.0
    is_upgrade: bool
    keeps_alive: bool

    def __init__(self) -> None:
        self.start = ""  # a request's target, or an answer's reason
        self.headers: Headers = []
        self.fields: dict[str, str] = {}  # the values of a repeated name are joined
        self.spellings: dict[str, str] = {}

    @property
    def length(self) -> int | None:
        return int(self.fields["content-length"]) if "content-length" in self.fields else None

    @property
    def is_chunked(self) -> bool:
        return "transfer-encoding" in self.fields

    def passed_on(self) -> Headers:
        named = self.fields.get("connection", "").lower().replace(",", " ").split()
        dropped = _NOT_PASSED_ON.union(named) if named else _NOT_PASSED_ON
        return [header for header in self.headers if header[0] not in dropped]


def encoded(first_line: str, headers: Iterable[tuple[str, str]], like: Head | None = None) -> bytes:
    """Names are spelt as they were in `like`, since some programs mind their case."""
    spelt = like.spellings if like else {}
    lines = [f"{spelt.get(name) or name.title()}: {value}" for name, value in headers]
    return "\r\n".join([first_line, *lines, "\r\n"]).encode("latin-1")


def _offers_only(head: Head) -> bool:
    """Some clients offer these with every call, and go on as usual if the offer is not taken up.

    llhttp reads no body after an offer, so a call with one stays an upgrade, and is refused.
    """
    is_optional = head.fields.get("upgrade", "").lower().startswith(("h2c", "tls/"))
    return is_optional and not (head.length or head.is_chunked)


class _Events:
    """What llhttp has found: a head, then the pieces of its body, then an empty piece."""

    def __init__(
        self, kind: type[httptools.HttpRequestParser | httptools.HttpResponseParser]
    ) -> None:
        self.found: deque[Head | bytes] = deque()
        self.on_body = self.found.append
        self.open_head: Head | None = None
        self.parser = kind(self)

    def on_message_begin(self) -> None:
        self.open_head = Head()

    def on_url(self, part: bytes) -> None:
        assert self.open_head
        self.open_head.start += part.decode("latin-1")

    on_status = on_url

    def on_header(self, raw_name: bytes, raw_value: bytes) -> None:
        if head := self.open_head:  # otherwise it is a trailer, and is dropped
            spelling, value = raw_name.decode("latin-1"), raw_value.decode("latin-1").strip(" \t")
            head.spellings[name := spelling.lower()] = spelling
            head.headers.append((name, value))
            head.fields[name] = f"{head.fields[name]}, {value}" if name in head.fields else value

    def on_headers_complete(self) -> None:
        head, parser, self.open_head = self.open_head, self.parser, None
        assert head
        if isinstance(parser, httptools.HttpRequestParser):
            head.method = parser.get_method().decode()
        else:
            head.status = parser.get_status_code()
        head.is_old = parser.get_http_version() != "1.1"
        head.is_upgrade = parser.should_upgrade() and not _offers_only(head)
        head.keeps_alive = parser.should_keep_alive()
        self.found.append(head)

    def on_message_complete(self) -> None:
        self.found.append(b"")


class Reader:
    """Raises BadMessage for what is not HTTP, and ConnectionError for what is cut short."""

    def __init__(self, stream: Stream, *, of_requests: bool) -> None:
        self.stream = stream
        self._events = _Events(
            httptools.HttpRequestParser if of_requests else httptools.HttpResponseParser
        )
        self._found = self._events.found
        self._may_end_with_connection = False
        self._of_requests = of_requests

    @property
    def has_more(self) -> bool:
        """Whether anything is parsed and not yet taken."""
        return bool(self._found or self._events.open_head)

    async def head(self) -> Head:
        taken = await self._fill()  # some of it may be the body
        head = self._found.popleft()
        assert isinstance(head, Head)
        if taken > LONGEST_HEAD and len(encoded(head.start, head.headers)) > LONGEST_HEAD:
            raise _head_too_long()
        if head.is_chunked and (
            head.is_old or head.fields["transfer-encoding"].lower() != "chunked"
        ):
            raise BadMessage("its Transfer-Encoding is not just `chunked`")
        self._may_end_with_connection = not (
            self._of_requests or head.is_chunked or "content-length" in head.fields
        )
        return head

    async def piece(self) -> tuple[bytes, bool]:
        """All of the body that has arrived, and whether that is the last of it."""
        await self._fill(is_end_clean=self._may_end_with_connection)
        parts: list[bytes] = []
        while self._found:
            if not (part := self._found.popleft()):
                return b"".join(parts), True
            assert isinstance(part, bytes)
            parts.append(part)
        return b"".join(parts), False

    async def _fill(self, *, is_end_clean: bool = False) -> int:
        """Returns how many bytes it took."""
        taken = 0
        while not self._found:
            if taken > LONGEST_HEAD:
                raise _head_too_long()
            if not (data := await self.stream.read()):
                if not is_end_clean:
                    raise ConnectionResetError
                self._found.append(b"")
                break
            taken += len(data)
            try:
                self._events.parser.feed_data(data)
            except httptools.HttpParserUpgrade as upgrade:
                self.stream.put_back(data[upgrade.args[0] :])
            except httptools.HttpParserError as error:
                raise BadMessage(str(error)) from None
        return taken
