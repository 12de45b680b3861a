"""Serves the endpoints: every call passes the same checks, and every error becomes a problem."""

import ssl
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from sayso_adapters.serving import problems
from sayso_adapters.serving.connections import Server
from sayso_adapters.store.engine import OutOfDate, StoreError
from sayso_bot.runtime.service import Service
from sayso_bot.web.aap import endpoints as aap
from sayso_bot.web.api import (
    controls,
    grants_and_walls,
    hook,
    messages,
    openapi,
    questions,
    requests,
    room,
    sessions,
)
from sayso_bot.web.api.call import Call, Endpoint, identify, reply
from sayso_bot.web.api.limiter import Limiter
from sayso_bot.web.api.models import Health
from sayso_bot.web.api.time_shares import Meter, TimeShare
from sayso_bot.web.in_flight import InFlightLimits
from sayso_bot.web.inbox import routes as inbox
from sayso_bot.web.inbox.call import Site
from sayso_bot.web.origin import require_own
from sayso_config.errors import ConfigError
from sayso_gate.principal import Kind

_ID = "{id:[0-9a-fA-F-]{1,36}}"


async def describe(call: Call) -> web.Response:
    """This document."""
    return web.json_response(_document())


ENDPOINTS = [
    *requests.ENDPOINTS,
    *questions.ENDPOINTS,
    *grants_and_walls.ENDPOINTS,
    *room.ENDPOINTS,
    *controls.ENDPOINTS,
    *hook.ENDPOINTS,
    *sessions.ENDPOINTS,
    *messages.ENDPOINTS,
    Endpoint("GET", "/openapi.json", describe, None),
]


@cache
def _document() -> object:
    return openapi.document(ENDPOINTS)


def _routes(service: Service) -> list[tuple[str, str, Handler]]:
    limiter, in_flight = Limiter(), InFlightLimits()
    time_shares: defaultdict[str, TimeShare] = defaultdict(TimeShare)

    def authenticated(endpoint: Endpoint) -> Handler:
        async def handle(http: web.Request) -> web.StreamResponse:
            caller = await identify(service, http)
            meter = None if caller.kind is Kind.HUMAN else Meter(time_shares[caller.name])
            call = Call(service, limiter, http, caller, meter)
            admitted = in_flight.admit(http, call.caller.name, call.most_in_flight)
            if not endpoint.counted:
                return admitted.hold(await call.counting_the_costly(endpoint.handler))
            call.count()
            return admitted.hold(await call.run(endpoint.handler))

        return handle

    async def health(http: web.Request) -> web.Response:
        await service.store.check()
        if not service.gate.rules.permissions.healthy():
            raise StoreError("a permission look-up fails")
        return reply(Health(status="ok"))

    return [
        *(
            (each.method, each.path.replace("{id}", _ID), authenticated(each))
            for each in (*ENDPOINTS, *aap.ENDPOINTS)
        ),
        ("GET", "/healthz", health),
        *inbox.routes(service),
    ]


async def _server(service: Service) -> web.Server:
    app = web.Application()
    for method, path, handler in _routes(service):
        for each in (method, "HEAD") if method == "GET" else (method,):
            app.router.add_route(each, path, handler, expect_handler=_not_yet)
    # Only the application's routing is wanted. Its connections are ours, which are bounded.
    runner = web.AppRunner(app)
    await runner.setup()
    assert runner.server
    route = runner.server.request_handler

    async def handle(http: web.Request) -> web.StreamResponse:
        try:
            require_own(http, service.config.server)
            response = await route(http)
            if service.store.key_problem and http.method == "GET":  # it may hold a dead token
                raise OutOfDate(service.store.key_problem)
            return response
        except Exception as error:
            if inbox.is_from_browser(http):
                return Site.of(service, http).problem(http, error)
            is_aap = http.raw_path.startswith(aap.BASE)
            return aap.error_response(error) if is_aap else problems.response_for(error)

    return Server(handle, share_of_files=1 / 2, request_factory=runner.server.request_factory)


async def _not_yet(http: web.Request) -> None:
    """A client that asks whether to send its body is told so by `read_bytes`, after the checks."""


@asynccontextmanager
async def listening(service: Service) -> AsyncIterator[web.ServerRunner]:
    server = service.config.server
    runner = web.ServerRunner(await _server(service), shutdown_timeout=1)
    await runner.setup()
    try:
        site = web.TCPSite(runner, *server.listen, ssl_context=_tls(service), backlog=4096)
        try:
            await site.start()
        except OSError as error:
            raise ConfigError(f"server.listen: cannot listen on {server.listen}: {error}") from None
        if server.socket:
            await _listen_on_socket(runner, service.home.path / server.socket)
        yield runner
    finally:
        service.waiters.close()
        await runner.cleanup()


async def _listen_on_socket(runner: web.ServerRunner, path: Path) -> None:
    try:
        await web.UnixSite(runner, path).start()
        path.chmod(0o666)  # anyone may connect: the kernel says who did
    except OSError as error:
        raise ConfigError(f"server.socket: cannot listen on {path}: {error}") from None


def _tls(service: Service) -> ssl.SSLContext | None:
    cert, key, home = service.config.server.tls_cert, service.config.server.tls_key, service.home
    if cert is None or key is None:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(home.path / cert, home.path / key, password="")
    except OSError as error:
        raise ConfigError(
            f"{home.config_file}: server.tls_cert and tls_key must name a PEM certificate and its "
            f"key, without a password: {error}"
        ) from None
    return context
