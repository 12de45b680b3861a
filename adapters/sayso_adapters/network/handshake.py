"""Tries a connection, and sends nothing on it."""

import asyncio
import ssl

from yarl import URL

HANDSHAKE_SECONDS = 5


async def shake_hands(url: URL, addresses: list[str], trust: ssl.SSLContext) -> None:
    """Raises OSError unless one of the addresses takes a connection, with TLS if the URL has it."""
    tls = trust if url.scheme == "https" else None
    name = (url.raw_host or "").rstrip(".") if tls else None
    errors: list[OSError] = []
    for address in addresses:
        try:
            async with asyncio.timeout(HANDSHAKE_SECONDS):
                _, writer = await asyncio.open_connection(
                    address, url.port, ssl=tls, server_hostname=name
                )
        except OSError as error:
            errors.append(error)
        else:
            return writer.transport.abort()
    raise max(errors, key=lambda error: isinstance(error, ssl.SSLError))  # it says the most
