"""Swaps whatever credential a program sent to a site for the real one."""

import re
from base64 import b64encode
from urllib.parse import unquote_plus

from sayso_adapters.door.messages import Headers
from sayso_adapters.door.sites import Credential
from sayso_gate.detection.names import Label, label_of

# A part of an answer could hold a part of the token, which could not be recognised.
_ASK_FOR_A_PART = ("range", "if-range", "request-range")
# Without one of these, a program would be given the first page again and again.
_PAGING = re.compile(
    r"(?:skip|delta|paging|pagination|cursor|prev|previous|after|before|start|starting|resume"
    r"|resumption)[-_]?token$",
    re.IGNORECASE,
)


def without_own(headers: Headers, credential: Credential | None) -> Headers:
    """With an account of its own there, an agent could read back whatever it sends."""
    dropped = (credential.header.lower(), *_ASK_FOR_A_PART) if credential else ()
    return [
        (name, value)
        for name, value in headers
        if name not in dropped and (name == "sec-websocket-key" or not label_of(name))
    ]


def query_without_own(query: str, *, also: str | None = None) -> str:
    def is_credential(pair: str) -> bool:
        name = unquote_plus(pair.partition("=")[0])
        is_secret = label_of(name) in (Label.TOKEN, Label.PASSWORD)
        return name == also or (is_secret and not _PAGING.search(name))

    return "&".join(pair for pair in query.split("&") if not is_credential(pair))


def header_for(credential: Credential, *, is_git: bool) -> tuple[str, str]:
    if is_git:
        login = (
            credential.token if ":" in credential.token else f"x-access-token:{credential.token}"
        )
        return "authorization", f"Basic {b64encode(login.encode()).decode()}"
    return credential.header.lower(), credential.prefix + credential.token
