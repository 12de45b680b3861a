"""Who is looking, and how a page is answered.

Cookies ignore ports, so a page that an agent serves on this host would be sent ours. A sign-in is
therefore two secrets: one in the cookie and one in the path. Neither is of any use alone.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from aiohttp import web

from sayso_adapters.serving.bodies import read_bytes
from sayso_adapters.serving.problems import headers_for, problem_for
from sayso_bot.runtime.service import Service
from sayso_bot.web.in_flight import InFlightLimits
from sayso_gate import sign_ins
from sayso_gate.approval.deciding import MAX_NOTE
from sayso_gate.approval.grants import OFFERED
from sayso_gate.auth import derive, hash_secret, same_secret
from sayso_gate.cards.text import visible
from sayso_gate.errors import Refusal
from sayso_gate.params import without_credentials
from sayso_gate.principal import Principal
from sayso_gate.records import Freeze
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
ID = "[0-9a-f-]{36}"
_MOST_FIELDS = 2000
MOST_IN_FLIGHT = 64


@dataclass(frozen=True, slots=True)
class Site:
    """The inbox as this browser addresses it, which behind a proxy may be under a prefix."""

    root: str
    is_secure: bool

    @classmethod
    def of(cls, service: Service, http: web.Request) -> "Site":
        public = urlsplit(service.config.server.public_url or "")
        host = re.sub(r":\d*$", "", http.headers.get("Host", "")).strip("[]").lower()
        if public.netloc and (host == public.hostname or "X-Forwarded-For" in http.headers):
            return cls(f"{public.path}/inbox", public.scheme == "https")
        return cls("/inbox", http.secure)

    def page(self, template: str, status: int = 200, **values: Any) -> web.Response:
        html = _templates().get_template(f"{template}.html").render(root=self.root, **values)
        return web.Response(text=html, status=status, content_type="text/html", headers=HEADERS)

    def problem(
        self, http: web.Request, error: Exception, template: str = "problem", **values: Any
    ) -> web.Response:
        problem = problem_for(error)
        if is_in_place(http):
            return _sentence(problem.detail, problem.status)
        detail = (
            "There is no such page." if isinstance(error, web.HTTPException) else problem.detail
        )
        template = "signed_out" if problem.status == 401 else template
        response = self.page(template, problem.status, problem=detail, **values)
        response.headers.update(headers_for(error))
        return response


@dataclass(frozen=True, slots=True)
class PageCall:
    service: Service
    http: web.Request
    site: Site
    person: Principal
    form: list[tuple[str, str]]
    freezes: list[Freeze]  # which every page shows

    @classmethod
    async def of(cls, service: Service, http: web.Request, in_flight: InFlightLimits) -> "PageCall":
        gate, secret = service.gate, secret_of(http)
        await service.store.require_current()
        person = await sign_ins.by_secret(gate.read_only(), secret)
        in_flight.admit(http, person.name, MOST_IN_FLIGHT)
        form = []
        if http.method == "POST":
            form = await read_form(http)
            person = await sign_ins.by_secret(gate.read_only(), secret)  # the body may be slow
            if not same_secret(dict(form).get("csrf", ""), _csrf(service, http)):
                raise Refusal("forbidden", "This form is not from this sign-in. Reload the page.")
        freezes = await View(gate, person).freezes()
        return cls(service, http, Site.of(service, http), person, form, freezes)

    @property
    def view(self) -> View:
        return View(self.service.gate, self.person)

    @property
    def base(self) -> str:
        return f"{self.site.root}/s/{self.http.match_info['path_secret']}"

    @property
    def id(self) -> str:
        """Of the request, message or session that the path names."""
        return self.http.match_info["id"]

    @property
    def query(self) -> Mapping[str, str]:
        return self.http.query

    @property
    def cursor(self) -> str:
        """Where a page of a list starts."""
        before = self.query.get("before", "")
        return before if re.fullmatch(ID, before) else ""

    def field(self, name: str) -> str:
        return dict(self.form).get(name, "")

    def page(self, template: str, status: int = 200, **values: Any) -> web.Response:
        return self.site.page(template, status, **self._frame(), **values)

    def problem(self, error: Exception) -> web.Response:
        return self.site.problem(self.http, error, "page", **self._frame())

    def done(self, sentence: str, path: str, request_id: str = "") -> web.Response:
        """Says what a press did: to the script or, without one, on the page that follows."""
        if is_in_place(self.http):
            return _sentence(sentence)
        query = {"said": sentence, "proof": self._proof(sentence)}
        if request_id:
            return see_other(
                f"{self.base}{path}?done={request_id}&{urlencode(query)}#r{request_id}"
            )
        return see_other(f"{self.base}{path}?{urlencode(query)}")

    def _proof(self, sentence: str) -> str:
        """So that no link can put words in the gate's mouth."""
        return derive(self.service.gate.server_key, "said", secret_of(self.http), sentence)[:32]

    def _frame(self) -> dict[str, Any]:
        said = self.query.get("said", "")
        is_ours = said.isprintable() and same_secret(self.query.get("proof", ""), self._proof(said))
        return {
            "base": self.base,
            "person": self.person,
            "csrf": _csrf(self.service, self.http),
            "now": self.service.store.now(),
            "freezes": self.freezes,
            "said": said if is_ours else "",
        }


def is_in_place(http: web.Request) -> bool:
    """Whether the page's script sent this, and wants only a sentence back."""
    return http.headers.get("Accept") == "text/plain"


def _sentence(text: str, status: int = 200) -> web.Response:
    return web.Response(text=visible(text), status=status, headers=HEADERS)


def see_other(location: str) -> web.Response:
    return web.Response(status=303, headers={**HEADERS, "Location": location})


def cookie_name(path_secret: str) -> str:
    """Unguessable, or a page on another port could set a cookie that takes the place of ours."""
    return f"sayso_{hash_secret(path_secret)[:16]}"


def secret_of(http: web.Request) -> str:
    in_path = http.match_info["path_secret"]
    return f"{in_path} {http.cookies.get(cookie_name(in_path), '')}"


def _csrf(service: Service, http: web.Request) -> str:
    return derive(service.gate.server_key, "csrf", secret_of(http))


async def read_form(http: web.Request) -> list[tuple[str, str]]:
    body = without_credentials(await read_bytes(http))
    try:
        fields = parse_qsl(
            body.decode(), keep_blank_values=True, errors="strict", max_num_fields=_MOST_FIELDS
        )
    except ValueError:
        raise Refusal("malformed", "The form could not be read.") from None
    # A browser counts a line break as one character, and then sends two.
    return [(name, value.replace("\r\n", "\n")) for name, value in fields]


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
