"""The session in which channels call their providers."""

import aiohttp

OUTBOUND_TIMEOUT = 30


def outbound_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        timeout=aiohttp.ClientTimeout(total=OUTBOUND_TIMEOUT), cookie_jar=aiohttp.DummyCookieJar()
    )
