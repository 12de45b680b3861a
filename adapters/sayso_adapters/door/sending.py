"""Sends a call that the gate has allowed to its server."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from sayso_adapters.door import credentials
from sayso_adapters.door.calls import Call
from sayso_adapters.door.messages import Head, Headers, encoded
from sayso_adapters.door.stream import Stream
from sayso_adapters.door.upstream import Upstream

_GIT_PATHS = ("/info/refs", "/git-upload-pack", "/git-receive-pack")
_USUALLY_BODILESS = ("GET", "HEAD", "OPTIONS", "DELETE")


def _request_head(call: Call, headers: Headers, size: int) -> bytes:
    headers = [("host", call.to.authority), *headers]
    if size or call.method not in _USUALLY_BODILESS:
        headers.append(("content-length", str(size)))
    if call.credential or call.lists_refs_for_push:
        # The door must be able to read this answer.
        coding = "gzip" if "gzip" in call.header("accept-encoding") else "identity"
        headers = [each for each in headers if each[0] != "accept-encoding"]
        headers.append(("accept-encoding", coding))
    if call.head.is_upgrade:
        headers += [("connection", "upgrade"), ("upgrade", call.head.fields["upgrade"])]
    if call.credential and call.gets_credential:
        is_git = call.path.endswith(_GIT_PATHS) or "/info/lfs/" in call.path
        headers.append(credentials.header_for(call.credential, is_git=is_git))
    return encoded(f"{call.method} {call.target} HTTP/1.1", headers, call.head)


async def exchange(
    upstream: Upstream, call: Call, headers: Headers, pieces: Iterable[bytes] = (), size: int = 0
) -> Head:
    """Sends a request, and returns the head of its final answer."""
    head = _request_head(call, headers, size)
    with suppress(ConnectionError):  # a server may answer, and close, before it has read it all
        for piece in pieces:
            await upstream.stream.send(head + piece)
            head = b""
        if head:
            await upstream.stream.send(head)
    answer = await upstream.answers.head()
    while answer.status < 200 and answer.status != 101:
        await upstream.answers.piece()
        answer = await upstream.answers.head()
    return answer


async def tunnel(client: Stream, server: Stream) -> None:
    async def pump(source: Stream, sink: Stream) -> None:
        try:
            while piece := await source.read():
                await sink.send(piece)
            sink.finish_sending()
        except ConnectionError:
            sink.close()
            source.abort()

    await asyncio.gather(pump(client, server), pump(server, client))
    server.close()
