"""The REST client against the simulator."""

import asyncio
from datetime import UTC, datetime, timedelta

import aiohttp
import pytest

from sayso_adapters.discord.wire.errors import BadToken, RateLimited, Rejected, Unavailable
from sayso_adapters.discord.wire.rest import Rest
from tests.support.discord import CHANNEL, TOKEN, Discord

HELLO = {"content": "hello"}


@pytest.fixture
def time():
    return [datetime(2030, 1, 1, tzinfo=UTC)]


@pytest.fixture
async def discord(time):
    async with Discord(lambda: time[0]) as simulator:
        yield simulator


@pytest.fixture
async def rest(discord):
    async with aiohttp.ClientSession() as session:
        yield Rest(session, discord.api_url, TOKEN, discord.clock)


async def test_a_burst_stops_at_the_limit_without_earning_a_429(discord, rest, time):
    discord.rate_limit = (5, 5)
    posts = (rest.post_message(CHANNEL, HELLO, str(n)) for n in range(8))
    results = await asyncio.gather(*posts, return_exceptions=True)
    assert [r.seconds for r in results if isinstance(r, RateLimited)] == [5, 5, 5]
    time[0] += timedelta(seconds=5)
    await rest.post_message(CHANNEL, HELLO, "later")
    assert (len(discord.messages()), discord.count(429)) == (6, 0)


async def test_an_unforeseen_429_is_obeyed(discord, rest):
    discord.rate_limit = (0, 7)
    for _ in range(3):
        with pytest.raises(RateLimited, match=r"7\.0 s"):
            await rest.post_message(CHANNEL, HELLO, "n")
    assert discord.count(429) == 1


async def test_a_refused_token_is_not_tried_again(discord, rest):
    discord.token = "reset"
    for _ in range(3):
        with pytest.raises(BadToken, match="saysod setup discord"):
            await rest.application()
    assert discord.count(401) == 1


async def test_a_post_whose_reply_was_lost_is_safe_to_repeat(discord, rest):
    discord.replies_to_lose = 1
    with pytest.raises(Unavailable):
        await rest.post_message(CHANNEL, HELLO, "n")
    again = await rest.post_message(CHANNEL, HELLO, "n")
    assert [message.id for message in discord.messages()] == [again["id"]]


async def test_a_refusal_names_its_fix(rest):
    with pytest.raises(Rejected, match="channel does not exist; copy its id"):
        await rest.post_message("404", HELLO, "n")


async def test_an_outage_is_reported_without_the_token_or_the_body(discord, rest):
    discord.down = True
    with pytest.raises(Unavailable) as caught:
        await rest.respond("1", "interaction-secret", {"type": 6})
    assert str(caught.value) == "Discord answered 503. This usually passes by itself."
