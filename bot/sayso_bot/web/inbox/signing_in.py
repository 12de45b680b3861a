"""The pages that need no session, and the way out."""

import secrets

from aiohttp import web

from sayso_bot.runtime.service import Service
from sayso_bot.web.inbox.call import PageCall, Site, cookie_name, see_other, session_of
from sayso_gate import sessions


async def signed_out(service: Service, http: web.Request) -> web.Response:
    """Its script goes on to the session that this browser has, if it has one."""
    return Site.of(service, http).page("signed_out", resume=True)


async def offer(service: Service, http: web.Request) -> web.Response:
    person = await sessions.by_link(service.gate.read_only(), http.match_info["link"])
    return Site.of(service, http).page("login", name=person.name)


async def sign_in(service: Service, http: web.Request) -> web.Response:
    site, link = Site.of(service, http), http.match_info["link"]
    await sessions.by_link(service.gate.read_only(), link)  # a stranger causes no write
    in_path, in_cookie = secrets.token_urlsafe(16), secrets.token_urlsafe(32)
    await service.gate.run(sessions.start, link, f"{in_path} {in_cookie}")
    base = f"{site.root}/s/{in_path}/"
    response = see_other(base)
    response.set_cookie(
        cookie_name(in_path),
        in_cookie,
        path=base,
        max_age=int(sessions.SESSION_LIFE.total_seconds()),
        httponly=True,
        secure=site.is_secure,
        samesite="Strict",
    )
    return response


async def sign_out(call: PageCall) -> web.Response:
    await call.service.gate.run(sessions.end, session_of(call.http))
    response = call.site.page("signed_out", problem="You are signed out.")
    response.del_cookie(cookie_name(call.http.match_info["path_secret"]), path=f"{call.base}/")
    return response
