"""The inbox's addresses. No GET decides anything."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from sayso_bot.runtime.service import Service
from sayso_bot.web.in_flight import InFlightLimits
from sayso_bot.web.inbox import forms, history, pages, sessions, signing_in
from sayso_bot.web.inbox.call import ID, PageCall, Site, see_other

_SIGNED_IN = "/inbox/s/{path_secret:[A-Za-z0-9_-]{22}}"
_ID = f"{{id:{ID}}}"
_SESSION_ID = "{id:[0-9a-f]{32}}"
_LINK = "/inbox/login/{link:[A-Za-z0-9_-]{1,64}}"


async def _static(http: web.Request) -> web.StreamResponse:
    path = Path(__file__).with_name("static") / http.match_info["name"]
    return web.FileResponse(path, headers={"Cache-Control": "no-cache"})


async def _with_slash(service: Service, http: web.Request) -> web.Response:
    return see_other(f"{http.match_info['path_secret']}/")


def is_from_browser(http: web.Request) -> bool:
    """Some HTTP libraries ask for HTML too, but they bring a key."""
    is_page = "text/html" in http.headers.get("Accept", "") and "Authorization" not in http.headers
    return is_page or http.raw_path.startswith("/inbox")


def routes(service: Service) -> list[tuple[str, str, Handler]]:
    # Apart from the API's, so that a busy key never shuts its owner out.
    in_flight = InFlightLimits()

    def open_to_all(
        page: Callable[[Service, web.Request], Awaitable[web.StreamResponse]],
    ) -> Handler:
        async def handle(http: web.Request) -> web.StreamResponse:
            try:
                return await page(service, http)
            except Exception as error:
                return Site.of(service, http).problem(http, error)

        return handle

    def signed_in(page: Callable[[PageCall], Awaitable[web.StreamResponse]]) -> Handler:
        async def handle(service: Service, http: web.Request) -> web.StreamResponse:
            call = await PageCall.of(service, http, in_flight)
            try:
                return await page(call)
            except Exception as error:
                return call.problem(error)

        return open_to_all(handle)

    return [
        ("GET", "/", open_to_all(signing_in.signed_out)),
        ("GET", "/inbox", open_to_all(signing_in.signed_out)),
        ("GET", "/inbox/", open_to_all(signing_in.signed_out)),
        ("GET", _LINK, open_to_all(signing_in.link_page)),
        ("POST", _LINK, open_to_all(signing_in.sign_in)),
        ("GET", r"/inbox/static/{name:inbox\.css|(?:inbox|merge)\.js|icon\.svg}", _static),
        ("GET", f"{_SIGNED_IN}/", signed_in(pages.pending)),
        ("GET", _SIGNED_IN, open_to_all(_with_slash)),
        ("GET", f"{_SIGNED_IN}/changes", signed_in(pages.changes)),
        ("GET", f"{_SIGNED_IN}/cards", signed_in(pages.cards)),
        ("GET", f"{_SIGNED_IN}/history", signed_in(history.history)),
        ("GET", f"{_SIGNED_IN}/sessions", signed_in(sessions.list_page)),
        ("GET", f"{_SIGNED_IN}/sessions/of/{_ID}", signed_in(sessions.session_of_request)),
        ("GET", f"{_SIGNED_IN}/sessions/{_SESSION_ID}", signed_in(sessions.session_page)),
        ("POST", f"{_SIGNED_IN}/sessions/{_SESSION_ID}/stop", signed_in(sessions.stop)),
        ("GET", f"{_SIGNED_IN}/standing", signed_in(pages.controls)),
        ("GET", f"{_SIGNED_IN}/attention", signed_in(pages.attention)),
        ("GET", f"{_SIGNED_IN}/requests/{_ID}", signed_in(pages.request_page)),
        ("POST", f"{_SIGNED_IN}/requests/{_ID}", signed_in(forms.answer)),
        ("POST", f"{_SIGNED_IN}/batch", signed_in(forms.answer_batch)),
        *(("POST", f"{_SIGNED_IN}/{form.__name__}/{_ID}", signed_in(form)) for form in forms.BY_ID),
        ("POST", f"{_SIGNED_IN}/freeze", signed_in(forms.freeze)),
        ("POST", f"{_SIGNED_IN}/thaw", signed_in(forms.thaw)),
        ("POST", f"{_SIGNED_IN}/sign-out", signed_in(signing_in.sign_out)),
    ]
