"""The call with which an agent at its card limit waits for room."""

import asyncio
import time

from aiohttp import web
from msgspec import Struct

from sayso_bot.web.api.call import Call, Endpoint, reply
from sayso_bot.web.api.models import AskBody
from sayso_bot.web.api.requests import ask_from
from sayso_gate.approval.room import has_room

LONGEST_WAIT = 25
_BETWEEN_LOOKS = 0.5


class Room(Struct):
    has_room: bool


async def wait_for_room(call: Call) -> web.Response:
    """Wait up to 25 s until this ask would get past the limits on cards. It asks nothing."""
    ask, until = ask_from(await call.body(AskBody)), time.monotonic() + LONGEST_WAIT
    while not await has_room(call.service.gate, call.caller, ask):
        if time.monotonic() >= until or call.service.waiters.closed:
            return reply(Room(has_room=False))
        await asyncio.sleep(_BETWEEN_LOOKS)
        await call.resume()
    return reply(Room(has_room=True))


ENDPOINTS = [Endpoint("POST", "/v1/room", wait_for_room, Room, AskBody)]
