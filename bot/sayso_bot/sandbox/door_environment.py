"""How programs find the door and come to trust it. Each has variables of its own for that."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from sayso_adapters.linux.sandbox import Plan
from sayso_gate.site import Site, is_loopback, parse_host

PROXY = ("127.0.0.1", 18347)
PLACEHOLDER = "sayso-holds-the-real-token-outside"

_CERTIFICATE = Path("/sayso/door/ca.pem")
_NODE_PRELOAD = Path("/sayso/door/node_proxy.cjs")
_LOWEST_PORT = 1024  # that an ordinary user may listen on
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
_CERTIFICATE_VARIABLES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT"),
    *("NODE_EXTRA_CA_CERTS", "CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE", "DENO_CERT"),
    *("HTTPLIB2_CA_CERTS", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", "BUNDLE_SSL_CA_CERT"),
    "npm_config_cafile",  # a `cafile` in an npmrc would otherwise replace Node's authorities
)
_QUIET = {
    "npm_config_audit": "false",  # it is a POST, and so would need a card
    "npm_config_update_notifier": "false",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "GH_NO_UPDATE_NOTIFIER": "1",
}


def loopback_ports(places: Sequence[str]) -> dict[tuple[str, int], str]:
    """Programs use no proxy for loopback, so the door listens where such a site does."""
    found = {}
    for place in reversed(places):
        host, port = parse_host(place)
        if is_loopback(host) and port >= _LOWEST_PORT:
            found["127.0.0.1" if host == "localhost" else host, port] = place
    return found


def with_door(plan: Plan, sites: Sequence[Site], certificate: str) -> Plan:
    """The plan's own variables win, except over a site's placeholder."""
    proxies = dict.fromkeys(_PROXY_VARIABLES, "http://{}:{}".format(*PROXY))
    proxies["NO_PROXY"] = ",".join(_LOOPBACK)
    variables = {
        **proxies,
        **{name.lower(): value for name, value in proxies.items()},
        **dict.fromkeys(_CERTIFICATE_VARIABLES, str(_CERTIFICATE)),
        "NODE_USE_ENV_PROXY": "1",  # for a newer Node whose NODE_OPTIONS a script has replaced
        **_QUIET,
        **plan.environment,
        **{site.variable: PLACEHOLDER for site in sites if site.variable},
    }
    own_options = variables.get("NODE_OPTIONS", "")
    variables["NODE_OPTIONS"] = f"--require={_NODE_PRELOAD} {own_options}".strip()
    first = int(variables.get("GIT_CONFIG_COUNT", 0))
    for number, (key, value) in enumerate(_git_settings(sites), first):
        variables[f"GIT_CONFIG_KEY_{number}"], variables[f"GIT_CONFIG_VALUE_{number}"] = key, value
        variables["GIT_CONFIG_COUNT"] = str(number + 1)
    preload = Path(__file__).with_name(_NODE_PRELOAD.name).read_text()
    scripts = {**plan.scripts, _CERTIFICATE: certificate, _NODE_PRELOAD: preload}
    return replace(plan, environment=variables, scripts=scripts)


def _git_settings(sites: Sequence[Site]) -> Iterator[tuple[str, str]]:
    """An SSH remote of a site with a token is reached over HTTPS, where a push can be seen."""
    for place in (place for site in sites if site.has_token for place in site.hosts):
        host = place.rpartition(":")[0]
        for remote in (f"git@{host}:", f"ssh://git@{host}/", f"ssh://git@{host}:22/"):
            yield f"url.https://{place.removesuffix(':443')}/.insteadOf", remote
