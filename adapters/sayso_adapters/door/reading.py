"""Tells a read from a write. When unsure, it is a write."""

import re
from contextlib import suppress
from functools import lru_cache
from urllib.parse import parse_qsl, unquote_to_bytes

from sayso_adapters.door import inference
from sayso_adapters.door.bodies import Body
from sayso_adapters.door.calls import Call
from sayso_adapters.door.errors import TurnedAway
from sayso_adapters.door.sites import is_among

LARGEST_QUERY = 2**23
LARGEST_INFERENCE = 2**26

# Frameworks take the method, the path or the host from these, in place of the request's own.
# A header that frames a body gets this far only in an odd spelling, which some servers accept.
_OVERRIDE = re.compile(
    r"(?!access-control-request-method$).*method.*|forwarded|content-length|transfer-encoding"
    r"|x-(?:original|rewrite|forwarded|envoy-original|http-host|host)(?!-for$)(?:-.*)?"
)
_OVERRIDING_PARAM = re.compile(r"[\W_]*(?:(?:x[\W_]*)?http[\W_]*)?method(?:[\W_]*override)?\W*")
_OVERRIDING_FIELD = re.compile(rb'_method(?<![^&;"=]_method)["=\r]')  # of a form, a part or JSON
_LONGEST_FIELD = len("name=_method=") * len("%xx")
_FETCH_LINE = re.compile(
    rb"(?:(?:want|have|shallow) [0-9a-f]{40,64}(?: [!-~]+)* ?|command=(?:ls-refs|fetch|bundle-uri)"
    rb"|(?:agent|object-format|session-id|promisor-remote)=[!-~]+"
    rb"|(?:ref-prefix|want-ref|filter|packfile-uris|deepen(?:-since|-not)?) [^\x00-\x20]*"
    rb"|done|peel|symrefs|unborn|thin-pack|ofs-delta|no-progress|include-tag|deepen-relative"
    rb"|sideband-all|wait-for-done)\n?"
)
_PACKET_LENGTH = re.compile(rb"[0-9a-f]{4}")

NOT_A_READ = ""  # for a write that needs no explaining


def why_write(call: Call, body: Body | None) -> str | None:
    """None for a read. With a body this may take a while, so the door calls it in a thread."""
    if any(_overrides(name) for name, _ in call.headers):
        return "A header may change its method, path or host."
    pairs = parse_qsl(call.query.replace(";", "&"), keep_blank_values=True) if call.query else []
    if any(_overrides_method(name, value) for name, value in pairs):
        return "Its query may change its method."
    if call.model:
        return _why_not_inference(call, body)
    if call.is_at_model and not call.site:
        return "It goes to the model's provider, and is not inference."
    if call.method in ("GET", "HEAD"):
        if body and not _is_other_read(call, body):
            return f"It is a {call.method} with a body."
        return _why_not_query(call, pairs)
    if body and call.method == "POST" and _has_overriding_field(call, body):
        return "Its body may change its method."
    return None if _is_other_read(call, body) else NOT_A_READ


@lru_cache(maxsize=1024)
def _overrides(header: str) -> bool:
    return bool(_OVERRIDE.fullmatch(re.sub(r"[\W_]", "-", header)))


def _overrides_method(name: str, value: str) -> bool:
    if name.lower() == "method":  # often an ordinary param
        return value.upper() in ("POST", "PUT", "PATCH", "DELETE")
    return bool(_OVERRIDING_PARAM.fullmatch(name.lower()))


def _has_overriding_field(call: Call, body: Body) -> bool:
    media_type, window = call.header("content-type").lower(), b""
    if not media_type or "form" in media_type or "json" in media_type:
        for piece in body.pieces():
            window = window[-_LONGEST_FIELD:] + piece
            if _OVERRIDING_FIELD.search(unquote_to_bytes(window)):
                return True
    return False


def _why_not_query(call: Call, pairs: list[tuple[str, str]]) -> str | None:
    path = call.plain_path.lower().rstrip("/")
    named = call.site and call.site.graphql and call.site.graphql.lower().rstrip("/")
    if not pairs or not (path.endswith("/graphql") or (named and path.endswith(named))):
        return None
    from sayso_adapters.door import graphql  # slow, and many sessions never need it

    documents = [value for name, value in pairs if name == "query"]
    is_plain = {name for name, _ in pairs} <= {"query", "variables", "operationName"}
    if is_plain and documents and all(map(graphql.is_query_document, documents)):
        return None
    return "It may be a GraphQL mutation."


def _why_not_inference(call: Call, body: Body | None) -> str | None:
    assert call.model
    if not is_among(call.model.inference, call.method, call.plain_path):
        return None
    whole = _whole(call, body, LARGEST_INFERENCE)
    if whole is None:
        return "The door cannot read its body."
    return inference.why_not_inference(call.model.wire, whole)


def _is_other_read(call: Call, body: Body | None) -> bool:
    site, media_type = call.site, call.header("content-type").lower()
    if call.method == "POST" and not call.query:
        if site and call.path == site.graphql:
            from sayso_adapters.door import graphql

            whole = _whole(call, body, LARGEST_QUERY)
            is_json = (
                media_type.replace(" ", "").removesuffix(";charset=utf-8") == "application/json"
            )
            return is_json and whole is not None and graphql.is_query(whole)
        if call.path.endswith("/git-upload-pack"):
            whole = _whole(call, body, LARGEST_QUERY)
            is_git = media_type == "application/x-git-upload-pack-request"
            return is_git and whole is not None and _is_fetch(whole)
    is_plain = call.path == call.plain_path  # an escaped slash could hide in a pattern's *
    return site is not None and is_plain and is_among(site.reads, call.method, call.path)


def _whole(call: Call, body: Body | None, most: int) -> bytes | None:
    """None if it is missing, too large, or in an encoding that cannot be undone."""
    if body and body.size <= most:
        with suppress(TurnedAway), body.decoded(call.coding, most) as plain:
            return plain.start(most)
    return None


def _is_fetch(body: bytes) -> bool:
    """Some APIs ignore the media type, so the body must be nothing but what git says in a fetch."""
    at = 0
    while length := _PACKET_LENGTH.match(body, at):
        at += max(int(length[0], 16), 4)
        if at > length.end() and not _FETCH_LINE.fullmatch(body, length.end(), at):
            return False
    return at == len(body)
