"""Tells a call that never left from one that may have arrived."""

import aiohttp


def never_connected(error: Exception) -> bool:
    return isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError)
