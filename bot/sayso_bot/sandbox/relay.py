"""Carries a sandbox's calls to the gate, adding a key that the sandbox never sees."""

import hashlib
import re
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from socket import socket

import aiohttp
from aiohttp import web
from yarl import URL

from sayso.transport import UNIX
from sayso_adapters.serving import problems
from sayso_adapters.serving.bodies import read_bytes
from sayso_config.errors import ConfigError
from sayso_gate.errors import Refusal

# No escapes and no dot segments, so the gate cannot read a path differently.
_AGENT_API = re.compile(r"/healthz|/openapi\.json|/(v1|aap)(/[\w:-][\w.:-]*)+", re.ASCII)
_SENT = ("Accept", "Content-Type", "Idempotency-Key", "User-Agent")
_RETURNED = ("Cache-Control", "Content-Type", "Date", "Location", "Retry-After", "X-Request-ID")
_CERTIFICATE = re.compile(f"{ssl.PEM_HEADER}.+?{ssl.PEM_FOOTER}", re.DOTALL)


@asynccontextmanager
async def relaying(
    calls: socket, url: str, certificate: Path | None, key: str
) -> AsyncIterator[None]:
    """The socket's folder must be private: whoever connects acts as the key's owner."""
    connector: aiohttp.BaseConnector
    if url.startswith(UNIX):
        connector = aiohttp.UnixConnector(url.removeprefix(UNIX), limit=0, force_close=True)
        url = "http://localhost"
    else:
        tls = _pinned(certificate) if certificate else True
        connector = aiohttp.TCPConnector(ssl=tls, limit=0, force_close=True)
    session = aiohttp.ClientSession(
        connector=connector,
        cookie_jar=aiohttp.DummyCookieJar(),
        headers={"Authorization": f"Bearer {key}"},
        timeout=aiohttp.ClientTimeout(sock_connect=3),  # none overall, for long polls
    )

    async def relay(request: web.Request) -> web.StreamResponse:
        try:
            if not _AGENT_API.fullmatch(request.rel_url.raw_path):
                raise Refusal("forbidden", "A sandbox reaches only the agent API.")
            async with session.request(
                request.method,
                URL(url + request.rel_url.raw_path_qs, encoded=True),
                headers={name: request.headers[name] for name in _SENT if name in request.headers},
                data=await read_bytes(request) or None,
                allow_redirects=False,
            ) as answer:
                headers = {n: answer.headers[n] for n in _RETURNED if n in answer.headers}
                return web.Response(status=answer.status, headers=headers, body=await answer.read())
        except (aiohttp.ClientError, OSError):
            problem = {"code": "unreachable", "detail": "The gate is down.", "retryable": True}
            return web.json_response(problem, status=502, content_type="application/problem+json")
        except Exception as error:
            return problems.response_for(error)

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", relay)
    runner = web.AppRunner(
        app, access_log=None, auto_decompress=False, handler_cancellation=True, shutdown_timeout=1
    )
    async with session:
        await runner.setup()
        try:
            await web.SockSite(runner, calls.dup()).start()
            yield
        finally:
            await runner.cleanup()


def _pinned(certificate: Path) -> aiohttp.Fingerprint:
    """The gate's certificate seldom names the loopback address, so it is matched whole."""
    found = _CERTIFICATE.search(certificate.read_text(errors="replace"))
    if not found:
        raise ConfigError(f"{certificate}: server.tls_cert must name a PEM certificate")
    return aiohttp.Fingerprint(hashlib.sha256(ssl.PEM_cert_to_DER_cert(found[0])).digest())
