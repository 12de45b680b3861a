"""Tells a call that never left from one that may have arrived."""

import aiohttp

NAME_THE_CA = "set the target's ca_file to the CA that signed it"


def never_connected(error: Exception) -> bool:
    return isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError)
