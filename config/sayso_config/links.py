"""Addresses in the web inbox, for those who hand them out."""

from sayso_config.schema import Server
from sayso_gate import sign_ins
from sayso_gate.core import Gate
from sayso_gate.principal import Principal


async def sign_in_link(
    gate: Gate, server: Server, person: Principal, via: str, *, unsigned: bool = False
) -> str:
    return f"{server.url}/inbox/login/{await gate.act(sign_ins.make_link, person, via, unsigned)}"


def request_link(server: Server, request_id: str) -> str | None:
    """It carries no authority: it opens only in a browser that is signed in."""
    return f"{server.public_url}/inbox?request={request_id}" if server.public_url else None


def inbox_link(server: Server) -> str | None:
    return f"{server.public_url}/inbox" if server.public_url else None


def session_link(server: Server, session_id: str) -> str | None:
    return f"{server.public_url}/inbox?session={session_id}" if server.public_url else None
