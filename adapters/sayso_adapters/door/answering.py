"""What a program is sent: the server's answer less any credential, or the door's own words."""

import asyncio
import zlib
from collections.abc import Callable, Iterable, Iterator

from msgspec import json

from sayso_adapters.door.calls import Call
from sayso_adapters.door.errors import TurnedAway
from sayso_adapters.door.inflating import Inflater
from sayso_adapters.door.messages import BadMessage, Head, Headers, Reader, encoded
from sayso_adapters.door.redacting import Redacting, secret_for
from sayso_adapters.door.stream import Stream

_LONGEST_REASON = 500
_SILENCE_SECONDS = 0.2
_LARGEST_REWRITTEN = 2**26


def whole_answer(status: str, media_type: str, content: bytes, *more: tuple[str, str]) -> bytes:
    headers = [("content-type", media_type), ("content-length", str(len(content))), *more]
    return encoded(f"HTTP/1.1 {status}", headers) + content


def refusal_answer(refusal: TurnedAway, request: Head | None) -> bytes:
    """Some programs print only the reason phrase, and others only a field of JSON."""
    words = f"sayso: {refusal.words}"
    reason = " ".join(ascii(words)[1:-1].replace("\\'", "'").split())[:_LONGEST_REASON]
    media_type, content = "text/plain; charset=utf-8", f"{words}\n".encode()
    if request and "json" in request.fields.get("accept", ""):
        media_type, content = "application/json", json.encode({"message": words, "error": words})
    more = ("sayso-refusal", refusal.code), ("connection", "close")
    return whole_answer(f"{refusal.status} {reason}", media_type, content, *more)


class Answer:
    """One answer on its way from a server to a program."""

    def __init__(self, call: Call, head: Head, reader: Reader) -> None:
        self._call, self._head, self._reader = call, head, reader
        self.has_begun = False
        self._headers, self._length = head.passed_on(), head.length
        self._has_body = call.method != "HEAD" and head.status not in (101, 204, 304)
        self._redacting: Redacting | None = None
        self._inflater: Inflater | None = None
        if call.credential:
            self._redacting = Redacting(secret_for(call.credential.token))
            self._headers = [each for each in self._headers if each[0] != "set-cookie"]
            self._decode()

    def _decode(self) -> None:
        coding = self._head.fields.get("content-encoding", "identity").lower()
        if coding != "identity" and self._has_body and not self._inflater:
            try:
                self._inflater, self._length = Inflater(coding), None
            except zlib.error:
                raise BadMessage("its Content-Encoding is one that was not asked for") from None
            self._headers = [each for each in self._headers if each[0] != "content-encoding"]

    def _start(self, framing: Headers) -> bytes:
        self.has_begun = True
        status_line = f"HTTP/1.1 {self._head.status} {self._head.start}"
        start = encoded(status_line, self._headers + framing, self._head)
        return self._redacting.secret.masked(start) if self._redacting else start

    async def switch(self, client: Stream) -> None:
        upgrade = self._head.fields.get("upgrade", "")
        await client.send(self._start([("connection", "upgrade"), ("upgrade", upgrade)]))

    async def stream(self, client: Stream, seen: Callable[[bytes], None] | None = None) -> bool:
        """Returns whether the program's connection can take another request."""
        request, framing = self._call.head, []
        is_chunked = self._length is None and self._has_body and not request.is_old
        if self._length is not None:
            framing.append(("content-length", str(self._length)))
        elif is_chunked:
            framing.append(("transfer-encoding", "chunked"))
        if not (keeps_alive := request.keeps_alive and not request.is_old):
            framing.append(("connection", "close"))
        waiting, is_last = self._start(framing), self._call.method == "HEAD"
        while not is_last:
            if not self._reader.has_more and waiting:  # the body may be a long time coming
                await client.send(waiting)
                waiting = b""
            parts: Iterable[bytes]
            if self._redacting and (released := await self._after_silence(self._redacting)):
                parts = [released]
            else:
                piece, is_last = await self._reader.piece()
                parts = self._cleaned(piece, is_last)
            for part in parts:
                if seen:
                    seen(part)
                await client.send(
                    waiting + (b"%x\r\n%b\r\n" % (len(part), part) if is_chunked else part)
                )
                waiting = b""
        if ending := waiting + (b"0\r\n\r\n" if is_chunked else b""):
            await client.send(ending)
        return keeps_alive

    async def _after_silence(self, redacting: Redacting) -> bytes:
        """What need be held back no longer, if the server sends no more for now."""
        if redacting.held and not self._reader.has_more:
            try:
                async with asyncio.timeout(_SILENCE_SECONDS):
                    await self._reader.stream.peek()
            except TimeoutError:
                return redacting.after_silence()
        return b""

    async def rewritten(self, client: Stream, rewrite: Callable[[bytes], bytes]) -> bool:
        self._decode()
        whole, is_last = bytearray(), False
        while not is_last:
            piece, is_last = await self._reader.piece()
            for part in self._cleaned(piece, is_last):
                whole += part
                if len(whole) > _LARGEST_REWRITTEN:
                    raise BadMessage("its list of refs is too long")
        content = rewrite(bytes(whole))
        await client.send(self._start([("content-length", str(len(content)))]) + content)
        return self._call.head.keeps_alive

    def _cleaned(self, piece: bytes, is_last: bool) -> Iterator[bytes]:
        """No part is empty, since an empty chunk would end the answer."""
        parts = self._inflated(piece, is_last) if self._inflater else [piece]
        for part in parts:
            if part := self._redacted(part, is_last and not self._inflater):
                yield part
        if is_last and self._inflater and (rest := self._redacted(b"", True)):
            yield rest

    def _redacted(self, part: bytes, is_last: bool) -> bytes:
        return self._redacting.feed(part, is_last=is_last) if self._redacting else part

    def _inflated(self, piece: bytes, is_last: bool) -> Iterator[bytes]:
        assert self._inflater
        try:
            yield from self._inflater.feed(piece)
            if is_last:
                self._inflater.finish()
        except zlib.error:
            raise BadMessage("its body is not in the Content-Encoding that it names") from None
