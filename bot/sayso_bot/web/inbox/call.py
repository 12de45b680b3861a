"""Who is looking, and how a page is answered.

Cookies ignore ports, so a page that an agent serves on this host would be sent ours. A session is
therefore two secrets: one in the cookie and one in the path. Neither is of any use alone.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlsplit

from aiohttp import web

from sayso_adapters.serving.bodies import read_bytes
from sayso_bot.runtime.service import Service
from sayso_bot.web.in_flight import InFlightLimits
from sayso_gate import sessions
from sayso_gate.approval.deciding import MAX_NOTE
from sayso_gate.approval.grants import OFFERED
from sayso_gate.auth import derive, hash_secret, same_secret
from sayso_gate.errors import Refusal
from sayso_gate.params import without_credentials
from sayso_gate.principal import Principal
from sayso_gate.view import View

if TYPE_CHECKING:
    import jinja2

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; "
        "img-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # with no-referrer, a form's Origin would be "null"
    "X-Content-Type-Options": "nosniff",
}
_MOST_FIELDS = 200
MOST_IN_FLIGHT = 64  # each open tab holds an event stream, which polls the store


@dataclass(frozen=True, slots=True)
class Site:
    """The inbox as this browser addresses it, which behind a proxy may be under a prefix."""

    root: str
    is_secure: bool

    @classmethod
    def of(cls, service: Service, http: web.Request) -> "Site":
        public = urlsplit(service.config.server.public_url or "")
        if public.netloc and (
            http.url.host == public.hostname or "X-Forwarded-For" in http.headers
        ):
            return cls(f"{public.path}/inbox", public.scheme == "https")
        return cls("/inbox", http.secure)

    def page(self, template: str, status: int = 200, **values: Any) -> web.Response:
        html = _templates().get_template(f"{template}.html").render(root=self.root, **values)
        return web.Response(text=html, status=status, content_type="text/html", headers=HEADERS)


@dataclass(frozen=True, slots=True)
class PageCall:
    service: Service
    http: web.Request
    site: Site
    person: Principal
    form: list[tuple[str, str]]

    @classmethod
    async def of(cls, service: Service, http: web.Request, in_flight: InFlightLimits) -> "PageCall":
        gate, session = service.gate, session_of(http)
        await service.store.require_current()
        person = await sessions.by_session(gate.read_only(), session)
        in_flight.admit(http, person.name, MOST_IN_FLIGHT)
        form = []
        if http.method == "POST":
            form = _parsed(without_credentials(await read_bytes(http)))
            person = await sessions.by_session(gate.read_only(), session)  # the body may be slow
            if not same_secret(dict(form).get("csrf", ""), _csrf(service, http)):
                raise Refusal("forbidden", "This form is not from this session. Reload the page.")
        return cls(service, http, Site.of(service, http), person, form)

    @property
    def view(self) -> View:
        return View(self.service.gate, self.person)

    @property
    def base(self) -> str:
        return f"{self.site.root}/s/{self.http.match_info['path_secret']}"

    @property
    def query(self) -> Mapping[str, str]:
        return self.http.query

    def field(self, name: str) -> str:
        return dict(self.form).get(name, "")

    def page(self, template: str, status: int = 200, **values: Any) -> web.Response:
        return self.site.page(
            template,
            status,
            base=self.base,
            person=self.person,
            csrf=_csrf(self.service, self.http),
            now=self.service.store.now(),
            **values,
        )

    def go(self, path: str) -> web.Response:
        return see_other(self.base + path)


def see_other(location: str) -> web.Response:
    return web.Response(status=303, headers={**HEADERS, "Location": location})


def cookie_name(path_secret: str) -> str:
    """Unguessable, or a page on another port could set a cookie that takes the place of ours."""
    return f"sayso_{hash_secret(path_secret)[:16]}"


def session_of(http: web.Request) -> str:
    in_path = http.match_info["path_secret"]
    return f"{in_path} {http.cookies.get(cookie_name(in_path), '')}"


def _csrf(service: Service, http: web.Request) -> str:
    return derive(service.gate.server_key, "csrf", session_of(http))


def _parsed(body: bytes) -> list[tuple[str, str]]:
    try:
        return parse_qsl(body.decode(), errors="strict", max_num_fields=_MOST_FIELDS)
    except ValueError:
        raise Refusal("malformed", "The form could not be read.") from None


@cache
def _templates() -> "jinja2.Environment":
    import jinja2  # a gate whose inbox nobody opens need not load it

    from sayso_bot.web.inbox.formats import FILTERS

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sayso_bot.web.inbox"),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(FILTERS)
    environment.globals.update(offered=OFFERED, longest_note=MAX_NOTE)
    return environment
