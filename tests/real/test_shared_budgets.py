"""One budget, spent through three saysod processes on one real PostgreSQL."""

import asyncio
from collections import Counter

import aiohttp
import pytest

from tests.gate.test_budgets import REFUNDS
from tests.real.test_replicas import replica  # noqa: F401

pytestmark = pytest.mark.real


async def test_fifty_asks_at_once_on_three_replicas_never_overspend(replica):  # noqa: F811
    gates = [replica(REFUNDS) for _ in range(3)]
    headers = {"Authorization": f"Bearer {gates[0].key('builder')}"}

    async def refund(http, order):
        ask = {"action": "refund", "params": {"order": order, "amount": 9.9}, "reason": "broken"}
        async with http.post(f"{gates[order % 3].url}/v1/requests", json=ask) as response:
            return (await response.json())["status"]

    async with aiohttp.ClientSession(headers=headers) as http:
        statuses = await asyncio.gather(*(refund(http, order) for order in range(50)))
    assert Counter(statuses) == {"approved": 20, "pending": 30}
    gates[1].kill()
    gates[1].start()
    assert "refund: 2 of 200 left" in gates[1].sayso("budgets").stdout
