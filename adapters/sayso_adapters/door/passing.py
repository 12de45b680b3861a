"""Takes a call that the gate has allowed to its server, and brings the answer back."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from sayso_adapters.door import credentials
from sayso_adapters.door.calls import Call
from sayso_adapters.door.messages import Head, Headers, encoded
from sayso_adapters.door.permits import Permit, Permits
from sayso_adapters.door.stream import Stream
from sayso_adapters.door.upstream import Upstream
from sayso_gate.site import is_loopback

_GIT_PATHS = ("/info/refs", "/git-upload-pack", "/git-receive-pack")
_USUALLY_BODILESS = ("GET", "HEAD", "OPTIONS", "DELETE")


def _request_head(call: Call, headers: Headers, size: int) -> bytes:
    headers = [("host", call.to.authority), *headers]
    if size or call.method not in _USUALLY_BODILESS:
        headers.append(("content-length", str(size)))
    if call.credential or lists_refs_for_push(call):
        # The door must be able to read this answer.
        coding = "gzip" if "gzip" in call.header("accept-encoding") else "identity"
        headers = [each for each in headers if each[0] != "accept-encoding"]
        headers.append(("accept-encoding", coding))
    if call.head.is_upgrade:
        headers += [("connection", "upgrade"), ("upgrade", call.head.fields["upgrade"])]
    if call.credential and gets_credential(call):
        is_git = call.path.endswith(_GIT_PATHS) or "/info/lfs/" in call.path
        headers.append(credentials.header_for(call.credential, is_git=is_git))
    return encoded(f"{call.method} {call.target} HTTP/1.1", headers, call.head)


def gets_credential(call: Call) -> bool:
    is_private = call.to.is_tls or (call.model is not None and is_loopback(call.to.host))
    return call.credential is not None and is_private and not call.head.is_upgrade


def lists_refs_for_push(call: Call) -> bool:
    is_listing = call.method == "GET" and call.path.endswith("/info/refs")
    return is_listing and call.query == "service=git-receive-pack"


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


@contextmanager
def watched(permits: Permits, permit: Permit, client: Stream, server: Stream) -> Iterator[None]:
    """Cuts both ends if the permit ends, and turns what then goes wrong into the reason."""

    def cut() -> None:
        server.abort()
        if client.is_full:
            client.abort()

    permits.watch(permit, cut)
    try:
        yield
    except BaseException as error:
        server.abort()
        if permit.why_cut and isinstance(error, ConnectionError):
            raise permit.why_cut from None
        raise
    finally:
        permit.cutters.discard(cut)
        client.on_lost = None


async def tunnel(client: Stream, server: Stream) -> None:
    async def pump(source: Stream, sink: Stream) -> None:
        try:
            while piece := await source.read():
                await sink.send(piece)
            sink.finish_sending()
        except ConnectionError:
            sink.close()
            source.abort()

    client.on_lost, server.on_lost = None, None
    await asyncio.gather(pump(client, server), pump(server, client))
    server.close()
