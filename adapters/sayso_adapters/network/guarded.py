"""One HTTP exchange, with every hop checked. Its errors say whether anything may have gone out."""

import asyncio
import ssl
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import aiohttp
from yarl import URL

from sayso.tls import TlsFailure, tls_failure, trusting
from sayso_adapters.network.addresses import Objection, objection_to
from sayso_adapters.network.failures import NAME_THE_CA
from sayso_adapters.network.resolving import Pinned, addresses_of, own_addresses
from sayso_config.schema import Network

MAX_RESPONSE = 2**20
MAX_REDIRECTS = 5
CONNECT_SECONDS = 10

_REDIRECTS = (301, 302, 303, 307, 308)


class Forbidden(Exception):
    """The guard stopped the first hop. The addresses are for the operator alone."""

    def __init__(self, why: str, objections: Mapping[str, Objection] | None = None) -> None:
        super().__init__(why)
        self.objections = objections or {}


class _Failed(Exception):
    def __init__(self, why: str, tls: TlsFailure | None = None) -> None:
        super().__init__(why)
        self.tls = tls


class NotSent(_Failed):
    """No byte of the request went out."""


class Misconfigured(NotSent):
    """Nor will one, until the operator corrects the config."""


class InDoubt(_Failed):
    """The request may have been acted on."""


@dataclass(frozen=True, slots=True)
class Fetched:
    status: int
    headers: Mapping[str, str]  # names match without case
    body: bytes | None  # None if it is over the cap, unreadable or unwanted


@dataclass(frozen=True, slots=True)
class _Hop:
    method: str
    url: URL
    headers: Mapping[str, str]
    body: bytes | None


async def fetch(
    method: str,
    url: str,
    *,
    network: Network,
    headers: Mapping[str, str],
    body: bytes | None,
    follow_redirects: bool = False,
    ca_file: Path | None = None,
    wants_body: bool = True,
) -> Fetched:
    """`url` is sent as it is, already encoded. The caller bounds the total time."""
    try:
        hop = _Hop(method.upper(), URL(url, encoded=True), headers, body)
        tls = await asyncio.to_thread(trusting, ca_file) if ca_file else None
    except ValueError:
        raise Misconfigured("Its URL is not valid.") from None
    except OSError:
        raise Misconfigured("Its ca_file cannot be read as a certificate.") from None
    answer = await _exchange(hop, network, tls, wants_body)
    redirects = 0
    while follow_redirects and answer.status in _REDIRECTS and "Location" in answer.headers:
        if (redirects := redirects + 1) > MAX_REDIRECTS:
            raise InDoubt(f"There were more than {MAX_REDIRECTS} redirects.")
        try:
            hop = _redirected(hop, answer)
            answer = await _exchange(hop, network, tls, wants_body)
        except (Forbidden, NotSent) as error:
            failure = error.tls if isinstance(error, NotSent) else None
            raise InDoubt(f"A redirect was not followed. {error}", failure) from None
    if redirects and answer.status >= 300:
        # This refuses a later hop. The first may well have been acted on.
        raise InDoubt(f"A redirect led to HTTP {answer.status}.")
    return answer


def _redirected(hop: _Hop, answer: Fetched) -> _Hop:
    try:
        url = hop.url.join(URL(answer.headers["Location"])).with_user(None)
        is_same_origin = _origin(url) == _origin(hop.url)
    except ValueError:
        raise Forbidden("Its URL is not valid.") from None
    if hop.url.scheme == "https" and url.scheme != "https":
        raise Forbidden("It leaves https.")
    if answer.status == 303 or (answer.status in (301, 302) and hop.method == "POST"):
        kept = {k: v for k, v in hop.headers.items() if not k.lower().startswith("content-")}
        hop = _Hop("GET", hop.url, kept, None)
    if is_same_origin:
        return replace(hop, url=url)
    if hop.method not in ("GET", "HEAD"):
        # Without its body it would be another request, whose success would pass for this one's.
        raise Forbidden("It would repeat the request at another origin.")
    return _Hop(hop.method, url, {}, None)


def _origin(url: URL) -> tuple[str, str | None, int | None]:
    return url.scheme, url.raw_host, url.port


async def _exchange(
    hop: _Hop, network: Network, tls: ssl.SSLContext | None, wants_body: bool
) -> Fetched:
    connecting = asyncio.timeout(CONNECT_SECONDS)
    is_connected = False

    def connected() -> None:
        nonlocal is_connected
        connecting.reschedule(None)
        is_connected = True

    try:
        async with (
            connecting,
            _session(await allowed_addresses(hop.url, network), tls, connected) as session,
            session.request(
                hop.method, hop.url, headers=hop.headers, data=hop.body, allow_redirects=False
            ) as response,
        ):
            body = await _capped(response) if wants_body else None
            return Fetched(response.status, response.headers, body)
    except (aiohttp.ClientError, OSError, ValueError) as error:
        # The library's own texts name addresses and URLs, so none is passed on.
        failure = tls_failure(error, NAME_THE_CA)
        if is_connected:
            raise InDoubt("The connection gave no valid answer.", failure) from None
        raise NotSent("No connection could be made.", failure) from None


async def allowed_addresses(url: URL, network: Network) -> list[str]:
    """Raises Forbidden, or OSError if the name does not resolve."""
    if url.scheme not in ("http", "https") or not url.raw_host:
        raise Forbidden("Only http and https URLs are allowed.")
    addresses, own = await addresses_of(url.raw_host), own_addresses()
    objections = {each: why for each in addresses if (why := objection_to(each, network, own))}
    if objections or not addresses:
        raise Forbidden("The network guard does not allow this destination.", objections)
    return addresses


def _session(
    addresses: list[str], tls: ssl.SSLContext | None, connected: Callable[[], None]
) -> aiohttp.ClientSession:
    """For one hop, so that no connection or cookie outlives its check."""

    async def on_connection(*_: object) -> None:
        connected()

    trace = aiohttp.TraceConfig()
    trace.on_connection_create_end.append(on_connection)  # after TLS, before the first byte
    session = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(
            resolver=Pinned(addresses), use_dns_cache=False, force_close=True, ssl=tls or True
        ),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),
        trace_configs=[trace],
        trust_env=False,
    )
    # aiohttp repeats a PUT or DELETE whose connection drops, and has no public switch for it.
    session._retry_connection = False
    return session


async def _capped(response: aiohttp.ClientResponse) -> bytes | None:
    body = bytearray()
    try:
        async for chunk in response.content.iter_chunked(2**16):
            body += chunk
            if len(body) > MAX_RESPONSE:
                return None
    except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError):
        return None
    return bytes(body)
