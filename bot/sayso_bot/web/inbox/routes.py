"""The inbox's addresses. No GET changes anything."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from sayso_adapters.serving.problems import problem_for
from sayso_bot.runtime.service import Service
from sayso_bot.web.in_flight import InFlightLimits
from sayso_bot.web.inbox import forms, history, pages, signing_in
from sayso_bot.web.inbox.call import PageCall, Site

_SESSION = "/inbox/s/{path_secret:[A-Za-z0-9_-]{22}}"
_ID = "{id:[0-9a-f-]{36}}"
_LINK = "/inbox/login/{link:[A-Za-z0-9_-]{1,64}}"


async def _static(http: web.Request) -> web.StreamResponse:
    path = Path(__file__).with_name("static") / http.match_info["name"]
    return web.FileResponse(path, headers={"Cache-Control": "no-cache"})


def routes(service: Service) -> list[tuple[str, str, Handler]]:
    in_flight = (
        InFlightLimits()
    )  # apart from the API's, so that a busy key never shuts its owner out

    def open_to_all(
        page: Callable[[Service, web.Request], Awaitable[web.StreamResponse]],
    ) -> Handler:
        async def handle(http: web.Request) -> web.StreamResponse:
            try:
                return await page(service, http)
            except Exception as error:
                problem = problem_for(error)
                return Site.of(service, http).page(
                    "signed_out", problem.status, problem=problem.detail
                )

        return handle

    def signed_in(page: Callable[[PageCall], Awaitable[web.StreamResponse]]) -> Handler:
        async def handle(service: Service, http: web.Request) -> web.StreamResponse:
            call = await PageCall.of(service, http, in_flight)
            try:
                return await page(call)
            except Exception as error:
                problem = problem_for(error)
                return call.page("page", problem.status, problem=problem.detail)

        return open_to_all(handle)

    return [
        ("GET", "/", open_to_all(signing_in.signed_out)),
        ("GET", "/inbox", open_to_all(signing_in.signed_out)),
        ("GET", _LINK, open_to_all(signing_in.offer)),
        ("POST", _LINK, open_to_all(signing_in.sign_in)),
        ("GET", r"/inbox/static/{name:inbox\.css|inbox\.js|icon\.svg}", _static),
        ("GET", f"{_SESSION}/", signed_in(pages.pending)),
        ("GET", f"{_SESSION}/events", signed_in(pages.events)),
        ("GET", f"{_SESSION}/history", signed_in(history.history)),
        ("GET", f"{_SESSION}/standing", signed_in(pages.controls)),
        ("GET", f"{_SESSION}/attention", signed_in(pages.attention)),
        ("GET", f"{_SESSION}/requests/{_ID}", signed_in(pages.request_page)),
        ("POST", f"{_SESSION}/requests/{_ID}", signed_in(forms.answer)),
        ("POST", f"{_SESSION}/batch", signed_in(forms.answer_batch)),
        ("POST", f"{_SESSION}/{forms.STEP}/{_ID}", signed_in(forms.step)),
        ("POST", f"{_SESSION}/freeze", signed_in(forms.freeze)),
        ("POST", f"{_SESSION}/thaw", signed_in(forms.thaw)),
        ("POST", f"{_SESSION}/sign-out", signed_in(signing_in.sign_out)),
    ]
