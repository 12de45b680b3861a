"""One answer to a set of requests: exactly those that were displayed, as they were displayed."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from sayso_gate.approval.deciding import Answer, Verdict, decide
from sayso_gate.core import Gate
from sayso_gate.errors import Refusal
from sayso_gate.principal import Principal
from sayso_gate.records import Request, Status
from sayso_gate.risk import Risk

LARGEST = 100


class Shown(NamedTuple):
    id: str
    digest: str
    risk: Risk | None = None
    note: str | None = None  # for this one, in place of the batch's
    is_edited: bool = False  # the approver has changed it, and not sent the change


async def decide_each(
    gate: Gate, approver: Principal, shown: Iterable[Shown], answer: Answer
) -> dict[str, Request | Refusal]:
    """The result for each id. One that has ended or changed does not stop the rest."""
    by_id = {item.id: item for item in shown}
    if len(by_id) > LARGEST:
        raise Refusal("invalid", f"items: a batch holds {LARGEST} requests at most")
    if answer.grant or answer.offer or answer.params is not None:
        raise Refusal("invalid", "A batch is approved or denied as it stands.")

    async def one(item: Shown) -> Request | Refusal:
        if item.is_edited and answer.verdict is Verdict.APPROVE:
            return Refusal("invalid", "A batch takes no edits: approve an edited one by itself.")
        note = item.note or answer.note
        given = replace(answer, digest=item.digest, risk=item.risk, note=note, confirmed=False)
        try:
            return await gate.act(decide, approver, item.id, given)
        except Refusal as refusal:
            return refusal

    return dict(zip(by_id, await asyncio.gather(*map(one, by_id.values())), strict=True))


def summary(results: Mapping[str, Request | Refusal]) -> str:
    """What the batch did, with each reason why a part of it did not count."""
    counts = Counter(each.status for each in results.values() if isinstance(each, Request))
    refusals = Counter(each.detail for each in results.values() if isinstance(each, Refusal))
    waiting = counts.pop(Status.PENDING, 0)
    sentences = [f"{status.title()} {count} of {len(results)}." for status, count in counts.items()]
    if waiting:
        sentences.append(f"Your approval counted for {waiting}, where another is still needed.")
    if refusals:
        sentences.append(f"{refusals.total()} of {len(results)} did not count.")
    return " ".join([*sentences, *refusals]) or "Nothing was selected."
