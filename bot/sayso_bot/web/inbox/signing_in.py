"""The pages that need no session, and the way out."""

import secrets
from base64 import urlsafe_b64encode

from aiohttp import web

from sayso_bot.runtime.service import Service
from sayso_bot.web.inbox.call import PageCall, Site, cookie_name, read_form, see_other, session_of
from sayso_gate import sessions
from sayso_gate.auth import derive

_NONCE_BYTES = 32


async def signed_out(service: Service, http: web.Request) -> web.Response:
    """Its script goes on to the session that this browser has, if it has one."""
    return Site.of(service, http).page("signed_out", resume=True)


async def offer(service: Service, http: web.Request) -> web.Response:
    person = await sessions.by_link(service.gate.read_only(), http.match_info["link"])
    return Site.of(service, http).page(
        "login", name=person.name, nonce=secrets.token_hex(_NONCE_BYTES)
    )


async def sign_in(service: Service, http: web.Request) -> web.Response:
    site, link = Site.of(service, http), http.match_info["link"]
    nonce = dict(await read_form(http)).get("nonce", "")
    if len(nonce) < 2 * _NONCE_BYTES:
        nonce = secrets.token_hex(_NONCE_BYTES)
    # The same form makes the same session, so that its second press is as good as its first.
    for_path = derive(service.gate.server_key, "session path", link, nonce)
    in_path = urlsafe_b64encode(bytes.fromhex(for_path)).decode()[:22]
    in_cookie = derive(service.gate.server_key, "session cookie", link, nonce)
    session = f"{in_path} {in_cookie}"
    await sessions.require_startable(service.gate.read_only(), link, session)
    await service.gate.run(sessions.start, link, session)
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
