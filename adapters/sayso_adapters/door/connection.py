"""One connection from a program: it reads each request, and says so if one is refused."""

import asyncio
from contextlib import ExitStack, suppress

from sayso_adapters.door.answering import refusal_answer
from sayso_adapters.door.bodies import LARGEST, Body, too_large
from sayso_adapters.door.calls import addressed
from sayso_adapters.door.destination import Destination
from sayso_adapters.door.errors import TurnedAway, malformed
from sayso_adapters.door.messages import BadMessage, Head, Reader
from sayso_adapters.door.passage import Passage, Shared
from sayso_adapters.door.stream import Stream

_LINGER_SECONDS = 2


async def serve_http(
    shared: Shared, client: Stream, tunnel: Destination | None, objection: TurnedAway | None
) -> None:
    requests, keeps_alive = Reader(client, of_requests=True), True
    while keeps_alive:
        head, passage, to = None, None, tunnel
        try:
            with ExitStack() as stack:
                try:
                    head = await requests.head()
                    if objection:
                        raise objection
                    to, target = addressed(head, tunnel)
                    body = await _body(head, requests, stack)
                except BadMessage as error:
                    raise malformed(f"The request cannot be read: {error}.") from None
                await shared.permits.refresh()
                passage = Passage(shared, client, to)
                keeps_alive = await passage.http(shared.directory.call(head, to, target), body)
        except TurnedAway as refusal:
            await shared.gate.audit(refusal, to.place if to else None)
            if passage and passage.has_answered:
                client.abort()  # so that a part cannot pass for the whole
            else:
                await _last_words(client, refusal_answer(refusal, head))
            return


async def serve_opaque(
    shared: Shared, client: Stream, to: Destination, objection: TurnedAway | None
) -> None:
    passage = Passage(shared, client, to)
    try:
        if objection:
            raise objection
        await shared.permits.refresh()
        await passage.opaque()
    except TurnedAway as refusal:
        await shared.gate.audit(refusal, to.place)
        await _last_words(client, f"sayso: {refusal.words}\r\n".encode())


async def _body(head: Head, requests: Reader, stack: ExitStack) -> Body | None:
    if head.method == "CONNECT" or (head.is_upgrade and (head.length or head.is_chunked)):
        raise malformed("It is a CONNECT inside a connection, or an upgrade with a body.")
    if (head.length or 0) > LARGEST:
        raise too_large()
    if head.fields.get("expect", "").lower() == "100-continue" and not requests.has_more:
        await requests.stream.send(b"HTTP/1.1 100 Continue\r\n\r\n")
    body, is_last = None, False
    while not is_last:
        piece, is_last = await requests.piece()
        if piece:
            body = body or stack.enter_context(Body())
            body.add(piece)
    return body


async def _last_words(client: Stream, words: bytes) -> None:
    """Closing with an upload unread would reset the connection, and lose the words."""
    await client.send(words)
    if not client.tls:
        client.finish_sending()
    with suppress(TimeoutError):
        async with asyncio.timeout(_LINGER_SECONDS):
            while await client.read():
                pass
