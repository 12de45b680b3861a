"""The target that makes an HTTP request."""

from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import quote, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, model_validator

from sayso_adapters.mail.letter import Letter, Mail
from sayso_config.schema import Config
from sayso_config.targets.base import Credential, Fixed, FixedUrl, Schema, TargetTable
from sayso_config.targets.slots import Content, ShapeSlot, Static, names_in, require_static
from sayso_config.values import Table, shaped, whole_url
from sayso_gate.action import Params
from sayso_gate.errors import Refusal
from sayso_gate.target import Editable

HeaderName = Annotated[str, shaped(r"[\w-]+", "a header's name is letters, digits and -"), Fixed]
HeaderValue = Annotated[str, shaped(r"[ -~]*", "a header's value is printable ASCII"), Fixed]

_SECRET_HEADERS = {"authorization", "proxy-authorization", "cookie", "x-api-key", "api-key"}


def _url_slot(value: object) -> Static | Content:
    slot = Content(value) if isinstance(value, str) else Static.of(value)
    for url in _urls(slot):
        parts = urlsplit(url)
        query_keys = [pair.partition("=")[0] for pair in parts.query.split("&")]
        require_static([url.partition("://")[0], parts.netloc, parts.fragment, *query_keys])
        whole_url(url)
    return slot


def _urls(slot: Static | Content) -> list[str]:
    return [slot.template] if isinstance(slot, Content) else slot.values


def _valid_selection(expression: str) -> str:
    import jmespath  # seldom needed

    jmespath.compile(expression)  # its errors are ValueErrors
    return expression


class OAuth(Table):
    token_url: FixedUrl
    client_id: Annotated[str, Fixed]
    client_secret: Credential
    refresh_token: Credential


@dataclass(frozen=True, slots=True)
class HttpCall:
    method: str
    url: str
    body: Any = None  # JSON
    form: dict[str, Any] | None = None
    mail: Mail | None = None  # sent as message/rfc822


class HttpTarget(TargetTable):
    type: Literal["http"]
    method: Annotated[
        Literal["GET", "POST", "PUT", "PATCH", "DELETE"],
        BeforeValidator(lambda method: str(method).upper()),
        Fixed,
    ] = "POST"
    url: Annotated[Static | Content, PlainValidator(_url_slot)]
    headers: dict[HeaderName, HeaderValue] = Field(default_factory=dict)
    body: ShapeSlot | None = None
    form: ShapeSlot | None = None
    mail: Letter | None = None
    token: Credential | None = None
    token_header: HeaderName = "Authorization"
    token_prefix: HeaderValue | None = None  # "Bearer " for Authorization, else nothing
    oauth: OAuth | None = None
    idempotency_header: HeaderName | None = None  # set only if the provider drops repeats by it
    follow_redirects: bool = False
    ca_file: Annotated[Path | None, Fixed] = None
    select: Annotated[str, AfterValidator(_valid_selection)] | None = None
    result: Schema | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.token and self.oauth:
            raise ValueError("give it one credential at most: `token`, or an `oauth` table")
        if not self.credentials and (
            given := self.model_fields_set & {"token_header", "token_prefix"}
        ):
            raise ValueError(f"`{min(given)}` needs a `token`")
        if sum(part is not None for part in (self.body, self.form, self.mail)) > 1:
            raise ValueError("give it one of `body`, `form` and `mail` at most")
        if self.form and not isinstance(self.form.root, dict):
            raise ValueError("form: write this as a table")
        if _SECRET_HEADERS & {name.lower() for name in self.headers}:
            raise ValueError(
                "headers: an inline secret (***) is refused; use token and token_header"
            )
        described = (self.params or {}).get("properties", {})
        for name in self._path_names:
            rules = described.get(name)
            if not (isinstance(rules, dict) and {"enum", "pattern"} & set(rules)):
                raise ValueError(
                    f"fluid_to_static_sink: {{{name}}} is in the URL's path, so "
                    f"params.properties.{name} needs an `enum` or a `pattern`"
                )
        return self

    @property
    def urls(self) -> list[str]:
        return _urls(self.url)

    @property
    def _path_names(self) -> list[str]:
        return list(names_in([urlsplit(url).path for url in self.urls]))

    @property
    def repeat_window(self) -> timedelta:
        return self.deadline if self.idempotency_header else timedelta()

    @property
    def editables(self) -> tuple[Editable, ...]:
        return self.mail.editables if self.mail else ()

    @property
    def credentials(self) -> list[str]:
        oauth = [self.oauth.client_secret, self.oauth.refresh_token] if self.oauth else []
        return [self.token] if self.token else oauth

    def reaches_cards(self, config: Config) -> bool:
        """What a raw request would do at a channel's server cannot be told; its own type can."""
        channels = config.channels.switched_on.values()
        return any(channel.is_reached_by(url) for channel in channels for url in self.urls)

    def render(self, params: Params) -> HttpCall:
        url = self.url.pick(params) if isinstance(self.url, Static) else self._filled(params)
        form = self.form.fill(params) if self.form else None
        if any(isinstance(value, dict | list) for value in (form or {}).values()):
            raise Refusal("invalid", "params: a form's fields are text, numbers or booleans")
        body = self.body.fill(params) if self.body else None
        mail = self.mail.render(params) if self.mail else None
        return HttpCall(self.method, url, body, form, mail)

    def _filled(self, params: Params) -> str:
        for name in self._path_names:
            # A schema's `pattern` says nothing about numbers, and some servers decode %2F.
            value, rules = params.get(name), (self.params or {})["properties"][name]
            is_checked = isinstance(value, str) or "enum" in rules
            if not is_checked or not str(value).strip(".") or {"/", "\\"} & set(str(value)):
                raise Refusal("invalid", f"params.{name}: give one segment of a path, as text")
        return Content(self.urls[0]).fill(params, lambda text: quote(text, safe=""))
