"""Describes a write for its card, and makes a retry of it into the very bytes that were shown."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import parse_qsl

from sayso_adapters.door.bodies import Body
from sayso_adapters.door.calls import Call
from sayso_adapters.door.errors import TurnedAway
from sayso_adapters.door.messages import Headers
from sayso_gate.action import ATTEMPT, Action, Params
from sayso_gate.errors import Refusal
from sayso_gate.params import parse_json

MOST_SHOWN = 2**18  # bytes of a body
MOST_PARTS = 100
_ROOM_FOR_OTHER_PARAMS = [None] * 1000  # within the limit on an action's elements

# Clients give these a new value at each try.
_OF_ONE_ATTEMPT = re.compile(
    r"(?:.*-)?(?:retry|retries|attempts?|(?:request|correlation|invocation|trace|span)-?id"
    r"|idempotency|timeout|timestamp|date|nonce)(?:-.*)?"
    r"|traceparent|tracestate|baggage|b3|sentry-trace|amz-sdk-request|npm-session"
    r"|sec-websocket-key"
)
_DOUBTFUL_TYPE = re.compile(r',|charset(?!="?utf-8)')  # two types, or another alphabet
_BOUNDARY = re.compile(
    r"""(multipart/.*?;\s*boundary="?)([\w'()+,./:=?-]{1,70})(.*)""", re.I | re.A
)


def params_of(call: Call, body: Body | None, why: str) -> Params:
    headers = _joined(call.headers)
    attempt: Params = {
        "headers": {n: headers.pop(n) for n in list(headers) if _OF_ONE_ATTEMPT.fullmatch(n)}
    }
    if found := _BOUNDARY.fullmatch(headers.get("content-type", "")):
        attempt["boundary"], headers["content-type"] = found[2], f"{found[1]}*{found[3]}"
    params = {"method": call.method, "path": call.plain_path, "url": call.url, "headers": headers}
    if body:
        params |= _described(body, headers, attempt.get("boundary"))
    return params | ({"why": why} if why else {}) | {ATTEMPT: attempt}


def as_approved(
    params: Params, approved: Params, body: Body | None
) -> tuple[Headers, Iterable[bytes], int]:
    """The headers, the body and its size, with the boundary and headers of the approved attempt."""
    headers: dict[str, str] = params["headers"] | approved["headers"]
    if "boundary" not in approved:
        return list(headers.items()), body.pieces() if body else (), body.size if body else 0
    old, new = params[ATTEMPT]["boundary"], approved["boundary"]
    headers["content-type"] = re.sub(
        r"""(?i)(;\s*boundary="?)\*""",
        lambda found: found[1] + new,
        headers["content-type"],
        count=1,
    )

    def pieces() -> Iterator[bytes]:
        return (_marker(new) if each is None else each for each in _split(body, old))

    return list(headers.items()), pieces(), sum(map(len, pieces()))


def _joined(headers: Headers) -> dict[str, str]:
    joined: dict[str, str] = {}
    for name, value in headers:
        glue = "; " if name == "cookie" else ", "
        joined[name] = joined[name] + glue + value if name in joined else value
    return joined


def _marker(boundary: str) -> bytes:
    return f"--{boundary}".encode()


def _split(body: Body | None, boundary: str | None) -> Iterator[bytes | None]:
    """The body's bytes, with None in the place of each boundary."""
    pieces = body.pieces() if body else iter(())
    if boundary is None:
        yield from pieces
        return
    marker, rest = _marker(boundary), b""
    for piece in pieces:
        *whole, rest = (rest + piece).split(marker)
        for part in whole:
            yield from (part, None)
        yield rest[: -len(marker)]
        rest = rest[-len(marker) :]
    yield rest


def _described(body: Body, headers: dict[str, str], boundary: str | None) -> Params:
    """The hash binds the body. It is the same under any boundary, and so is the size."""
    content, cuts, size = hashlib.sha256(), hashlib.sha256(), 0
    for piece in _split(body, boundary):
        if piece is None:
            cuts.update(b"%d," % size)
        else:
            content.update(piece)
            size += len(piece)
    if boundary:
        content.update(cuts.digest())
    bound = {"size": size, "sha256": content.hexdigest()}
    if coding := headers.get("content-encoding"):
        with suppress(TurnedAway), body.decoded(coding.lower(), MOST_SHOWN) as plain:
            return bound | _readable(
                plain.start(MOST_SHOWN), plain.size, headers.get("content-type", "")
            )
        return bound | {"unseen": body.size}
    if boundary and (parts := _parts(body, boundary)):
        return bound | parts
    if boundary:
        return bound | {"unseen": size}
    return bound | _readable(body.start(MOST_SHOWN), size, headers.get("content-type", ""))


def _readable(start: bytes, size: int, media_type: str) -> Params:
    """`body` is what can be shown, and `unseen` counts the bytes that cannot."""
    text = start.decode(errors="ignore")
    if not start.startswith(text.encode()) or len(text.encode()) < len(start) - 3 or "\0" in text:
        return {"unseen": size}
    if unseen := size - len(text.encode()):
        return {"body": text, "unseen": unseen}
    with suppress(Refusal, ValueError):
        if isinstance(parsed := _structured(start, media_type.lower()), dict | list) and parsed:
            Action.of("body", {"body": parsed, "room": _ROOM_FOR_OTHER_PARAMS})
            return {"body": parsed}
    return {"body": text}


def _structured(raw: bytes, media_type: str) -> object:
    """Raises if it could be read in two ways. curl calls JSON a form unless it is told not to."""
    if _DOUBTFUL_TYPE.search(media_type):
        return None
    name = media_type.partition(";")[0].strip()
    if "json" in name and "form" not in name:
        return parse_json(raw)
    if name != "application/x-www-form-urlencoded" or raw.lstrip()[:1] in b"{[<":
        return None
    pairs = parse_qsl(raw.decode(), keep_blank_values=True, strict_parsing=True, errors="strict")
    return dict(pairs) if len(dict(pairs)) == len(pairs) else None


def _parts(body: Body, boundary: str) -> Params | None:
    """Each part's name and text. None unless it is all well-formed parts."""
    starts, sizes, room = [b""], [0], MOST_SHOWN
    for piece in _split(body, boundary):
        if piece is None:
            if len(starts) > MOST_PARTS:
                return None
            starts.append(b"")
            sizes.append(0)
        else:
            starts[-1] += piece[: max(room, 1024 - len(starts[-1]), 0)]
            sizes[-1] += len(piece)
            room -= len(piece)
    if starts[0].strip() or starts[-1].strip() != b"--" or sizes[-1] > len(starts[-1]):
        return None
    parts: list[Params] = []
    for start, size in zip(starts[1:-1], sizes[1:-1], strict=True):
        head, found, content = start.partition(b"\r\n\r\n")
        ends_its_line = len(start) < size or content.endswith(b"\r\n")
        if not (found and head.startswith(b"\r\n") and ends_its_line):
            return None
        size -= len(head) + len(b"\r\n\r\n\r\n")
        lines = head.decode(errors="replace").strip().split("\r\n")
        parts.append({"headers": lines} | _readable(content[:size], size, ""))
    unseen = sum(part.get("unseen", 0) for part in parts)
    return {"parts": parts} | ({"unseen": unseen} if unseen else {})
