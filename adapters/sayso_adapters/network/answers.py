"""Reads a provider's answer, which may be of any size and any shape."""

import json

import aiohttp

LARGEST = 4 * 2**20


async def json_of(response: aiohttp.ClientResponse) -> object:
    """None if it is not JSON, or is too large."""
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if len(body) > LARGEST:
            return None
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None
