"""Learns a person's Discord id from a one-time code that they send in the channel.

The code is read from the history, so this needs no listener and cannot disturb a running service.
"""

import asyncio
import secrets
from contextlib import suppress

from sayso_adapters.discord.wire.errors import RateLimited, Unavailable
from sayso_adapters.discord.wire.rest import Json, Rest

CODE_SECONDS = 600
POLL_SECONDS = 1.0


async def pairing_line(rest: Rest) -> str:
    # Without a privileged intent, a bot can read only the messages that mention it.
    return f"<@{(await rest.bot_user())['id']}> pair {secrets.token_hex(6)}"


async def wait_for_sender(rest: Rest, channel: str, line: str) -> Json:
    """The user who sent the line first. Raises TimeoutError when the code runs out."""
    async with asyncio.timeout(CODE_SECONDS):
        while True:
            with suppress(RateLimited, Unavailable):
                if sender := first_sender(await rest.history(channel), line.split()[-1]):
                    return sender
            await asyncio.sleep(POLL_SECONDS)


def first_sender(newest_first: list[Json], code: str) -> Json | None:
    for message in reversed(newest_first):
        author: Json = message["author"]
        # An onlooker could edit the code into an older message, and so seem to be first.
        is_genuine = not (message.get("edited_timestamp") or author.get("bot"))
        if is_genuine and code in message["content"]:
            return author
    return None
