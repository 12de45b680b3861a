"""One answer to a set of requests: exactly those that were displayed, as they were displayed."""

import asyncio
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from sayso_gate.approval.deciding import Answer, decide
from sayso_gate.core import Gate
from sayso_gate.errors import Refusal
from sayso_gate.principal import Principal
from sayso_gate.records import Request
from sayso_gate.risk import Risk

LARGEST = 100


class Shown(NamedTuple):
    id: str
    digest: str
    risk: Risk | None = None


async def decide_each(
    gate: Gate, approver: Principal, shown: Iterable[Shown], answer: Answer
) -> dict[str, Request | Refusal]:
    """The result for each id. One that has ended or changed does not stop the rest."""
    by_id = {item.id: item for item in shown}
    if len(by_id) > LARGEST:
        raise Refusal("invalid", f"items: a batch holds {LARGEST} requests at most")
    if answer.grant or answer.params is not None:
        raise Refusal("invalid", "A batch is approved or denied as it stands.")

    async def one(item: Shown) -> Request | Refusal:
        given = replace(answer, digest=item.digest, risk=item.risk, confirmed=False)
        try:
            return await gate.act(decide, approver, item.id, given)
        except Refusal as refusal:
            return refusal

    return dict(zip(by_id, await asyncio.gather(*map(one, by_id.values())), strict=True))
