"""Keeps out web pages: those of other sites, and those that rebind a name to this address."""

from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from aiohttp import web

from sayso_config.schema import Server
from sayso_gate.errors import Refusal


def require_own(request: web.Request, server: Server) -> None:
    host = request.headers.get("Host", "")
    if not _is_own_host(host, server.listen.host, server.public_url):
        raise Refusal("bad_host", "The Host is not this gate's. Name it in server.public_url.")
    origin = request.headers.get("Origin")
    if origin is not None and origin != f"{request.scheme}://{host}":
        public = urlsplit(server.public_url or "")
        if not public.netloc or origin.lower() != f"{public.scheme}://{public.netloc}".lower():
            raise Refusal("bad_origin", "Calls from other sites' pages are refused.")


@lru_cache(maxsize=64)
def _is_own_host(host: str, listen_host: str, public_url: str | None) -> bool:
    try:
        parts = urlsplit(f"//{host}")
        name, _port = parts.hostname or "", parts.port  # an impossible port raises
        if name in ("localhost", listen_host.lower(), urlsplit(public_url or "").hostname):
            return True
        ip_address(name)  # only a name can be rebound
    except ValueError:
        return False
    return True
