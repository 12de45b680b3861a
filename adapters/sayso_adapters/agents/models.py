"""The models that an agent may call, and the keys that the door holds for them."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from msgspec.structs import replace

from sayso_adapters.door.sites import Credential, Model

Wire = Literal["anthropic", "openai", "openai-search", "gemini"]

PLACEHOLDER = "sayso-holds-the-real-key-outside"
_INFERENCE: dict[Wire, tuple[str, ...]] = {
    "anthropic": ("/messages", "/messages/count_tokens"),
    "openai": ("/responses", "/responses/compact", "/chat/completions"),
    "openai-search": ("/alpha/search",),
    "gemini": (":generateContent", ":streamGenerateContent", ":countTokens"),
}


class WiringError(OSError):
    """The user's variables do not describe a model that can be called."""


class Key(NamedTuple):
    """A variable that may hold a key, and how that key is sent."""

    variable: str
    header: str = "Authorization"
    prefix: str = "Bearer "


ANTHROPIC_KEY = Key("ANTHROPIC_API_KEY", "x-api-key", "")
OPENAI_KEY = Key("OPENAI_API_KEY")
GEMINI_KEY = Key("GEMINI_API_KEY", "x-goog-api-key", "")
ANTHROPIC_URL = "https://api.anthropic.com"
OPENAI_URL = "https://api.openai.com/v1"
GEMINI_URL = "https://generativelanguage.googleapis.com"


def first_set(variables: Mapping[str, str], *keys: Key) -> Key | None:
    return next((key for key in keys if variables.get(key.variable, "").strip()), None)


def base_url(variables: Mapping[str, str], name: str, default: str) -> str:
    url = variables.get(name, "").strip().rstrip("/") or default
    try:
        parts = urlsplit(url)
        is_plain = parts.hostname and parts.port != 0 and not set(url) & set("@?#*{} \t\n")
    except ValueError:
        is_plain = False
    if not is_plain or parts.scheme not in ("http", "https"):
        raise WiringError(
            f"{name} must be a plain URL such as {default}, with no user name or query. "
            "Correct it, or unset it."
        )
    return url


def keyed(
    variables: Mapping[str, str],
    key: Key,
    url: str,
    wire: Wire,
    under: str = "",
    reads: tuple[str, ...] = (),
) -> Model:
    """`under` is what the client puts between the base URL and the name of a call."""
    secret = variables[key.variable].strip()
    if not (secret.isascii() and secret.isprintable()):
        raise WiringError(f"{key.variable} holds characters that no key has. Set it again.")
    model = _model(url, wire, under)
    return replace(model, credential=Credential(secret, key.header, key.prefix), reads=reads)


def signed_in(url: str, wire: Wire, under: str, calls: Mapping[str, Sequence[str]]) -> list[Model]:
    """For an agent that keeps a login. `calls` are those of the login itself, by their host."""
    model = _model(url, wire, under)
    reads = {f"{host}:443": tuple(each) for host, each in calls.items()}
    model = replace(model, reads=reads.pop(model.host, ()))
    return [model, *(Model(host, (), wire, reads=each) for host, each in reads.items())]


def _model(url: str, wire: Wire, under: str) -> Model:
    parts = urlsplit(url)
    is_plain_http = parts.scheme == "http"
    host = parts.netloc.lower() + ("" if parts.port else ":80" if is_plain_http else ":443")
    calls = tuple(f"POST {parts.path}{under}{name}" for name in _INFERENCE[wire])
    return Model(host, calls, wire, is_plain_http=is_plain_http)
