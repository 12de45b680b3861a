"""The pages that need no sign-in, and the way out."""

import secrets
from base64 import urlsafe_b64encode

from aiohttp import web

from sayso_bot.runtime.service import Service
from sayso_bot.web.inbox.call import PageCall, Site, cookie_name, read_form, secret_of, see_other
from sayso_gate import sign_ins
from sayso_gate.auth import derive

_NONCE_BYTES = 32


async def signed_out(service: Service, http: web.Request) -> web.Response:
    """Its script goes on to the sign-in that this browser has, if it has one."""
    return Site.of(service, http).page("signed_out", resume=True)


async def link_page(service: Service, http: web.Request) -> web.Response:
    person = await sign_ins.by_link(service.gate.read_only(), http.match_info["link"])
    return Site.of(service, http).page(
        "login", name=person.name, nonce=secrets.token_hex(_NONCE_BYTES)
    )


async def sign_in(service: Service, http: web.Request) -> web.Response:
    site, link = Site.of(service, http), http.match_info["link"]
    nonce = dict(await read_form(http)).get("nonce", "")
    if len(nonce) < 2 * _NONCE_BYTES:
        nonce = secrets.token_hex(_NONCE_BYTES)
    # The same form makes the same sign-in, so that its second press is as good as its first.
    for_path = derive(service.gate.server_key, "session path", link, nonce)
    in_path = urlsafe_b64encode(bytes.fromhex(for_path)).decode()[:22]
    in_cookie = derive(service.gate.server_key, "session cookie", link, nonce)
    secret = f"{in_path} {in_cookie}"
    await sign_ins.require_startable(service.gate.read_only(), link, secret)
    await service.gate.run(sign_ins.start, link, secret)
    base = f"{site.root}/s/{in_path}/"
    response = see_other(base)
    response.set_cookie(
        cookie_name(in_path),
        in_cookie,
        path=base,
        max_age=int(sign_ins.LIFE.total_seconds()),
        httponly=True,
        secure=site.is_secure,
        samesite="Strict",
    )
    return response


async def sign_out(call: PageCall) -> web.Response:
    await call.service.gate.run(sign_ins.end, secret_of(call.http))
    response = call.site.page("signed_out", problem="You are signed out.")
    response.del_cookie(cookie_name(call.http.match_info["path_secret"]), path=f"{call.base}/")
    return response
