"""The doctor's checks that several types of target share. None of them sends a request."""

import asyncio
import json
import socket
import ssl
from ipaddress import ip_address, ip_network
from pathlib import Path

from yarl import URL

from sayso.tls import TlsFailure, tls_failure, trusting
from sayso_adapters.finding import Finding
from sayso_adapters.network.addresses import Objection
from sayso_adapters.network.failures import NAME_THE_CA
from sayso_adapters.network.guarded import CONNECT_SECONDS, Forbidden, allowed_addresses
from sayso_adapters.network.handshake import shake_hands
from sayso_adapters.network.resolving import addresses_of
from sayso_adapters.targets.context import CheckContext, fits_a_header

_OBJECTIONS = {
    Objection.MISSPELT: ("is not written in the standard way", "correct the address in the URL"),
    Objection.METADATA: ("is a cloud metadata address", "use another; no setting allows these"),
    Objection.DENIED: ("is covered by network.deny", "take it out of `deny` under [network]"),
}


def check_ca_file(context: CheckContext, ca_file: Path | None) -> ssl.SSLContext | Finding:
    """Whom a send would trust, or why it could not tell."""
    path = context.folder / ca_file if ca_file else None
    try:
        return trusting(path)
    except OSError as error:
        cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        return context.failure(
            f"its ca_file {path} cannot be used: {cause}",
            "put the CA's certificate there, in PEM form, where the service's user can read it",
        )


def check_token(context: CheckContext, reference: str) -> Finding | None:
    if fits_a_header(context.secrets.get(reference, "")):
        return None
    return context.failure(f"{reference} is not one line of ASCII", "store the token alone")


async def check_guarded(
    context: CheckContext, server: str, trust: ssl.SSLContext | None
) -> Finding | None:
    """A server that the network guard covers. With no `trust`, no connection is tried."""
    try:
        url = URL(server, encoded=True)
        async with asyncio.timeout(CONNECT_SECONDS):
            addresses = await allowed_addresses(url, context.network)
        if trust:
            await shake_hands(url, addresses, trust)
    except Forbidden as refusal:
        return _blocked(context, server, refusal)
    except (OSError, ValueError) as error:
        return unreached(context, server, error, tls_failure(error, NAME_THE_CA))
    return None


async def check_own_server(context: CheckContext, server: str, token: str) -> Finding | None:
    """A server of the operator's, which the guard does not cover, and the token for it."""
    try:
        url = URL(server)
        async with asyncio.timeout(CONNECT_SECONDS):
            addresses = await addresses_of(url.raw_host or "")
        await shake_hands(url, addresses, trusting(None))
    except (OSError, ValueError) as error:
        unreachable = unreached(context, server, error, tls_failure(error))
        return check_token(context, token) or unreachable
    return check_token(context, token)


def unreached(
    context: CheckContext, server: str, error: BaseException, tls: TlsFailure | None
) -> Finding:
    if tls:
        report = context.failure if tls.is_lasting else context.warning
        return report(tls.headline(server), tls.fix)
    if any(isinstance(each, socket.gaierror | ValueError) for each in (error, error.__cause__)):
        return context.failure(
            f"the name of {server} does not resolve", "correct it, or check this machine's DNS"
        )
    return context.warning(
        f"{server} does not answer at the moment", "check its host and port, and that it runs"
    )


def refused(context: CheckContext, status: int | None, cause: str, fix: str) -> Finding:
    """A server's answer to a look. A send would get the same, unless the server is only busy."""
    is_busy = status is not None and (status == 429 or status >= 500)
    return (context.warning if is_busy else context.failure)(cause, fix)


def _blocked(context: CheckContext, server: str, refusal: Forbidden) -> Finding:
    blocked = f"the network guard blocks {server}"
    for address, objection in refusal.objections.items():
        if objection in _OBJECTIONS:
            cause, fix = _OBJECTIONS[objection]
            return context.failure(f"{blocked}: {address} {cause}", fix)
    needed = [ip_network(ip_address(address).packed) for address in refusal.objections]
    line = json.dumps([str(block) for block in (*context.network.allow_private, *needed)])
    return context.failure(
        f"{blocked}, which is at a private or local address: {', '.join(refusal.objections)}",
        f"if you mean it to be reached, write under [network]: allow_private = {line}",
    )
