"""What one principal may see. Faces read requests only through this, and only lay them out."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from msgspec.structs import replace

from sayso_gate.approval import budgets, grants, walls
from sayso_gate.approval.ending import expire_by_id
from sayso_gate.approval.guards import is_own, may_decide, may_read, readable_by
from sayso_gate.approval.tokens import token_for
from sayso_gate.approval.walls import Standing
from sayso_gate.cards.card import Card
from sayso_gate.core import Gate
from sayso_gate.errors import no_such_request
from sayso_gate.history import Ending, Filter, Page, Readable
from sayso_gate.kinds import kind_of
from sayso_gate.permission import ADMIN, APPROVE
from sayso_gate.principal import Kind, Principal
from sayso_gate.records import Freeze, Grant, Request, Status, Wall
from sayso_gate.transaction import Transaction

RECENT = timedelta(hours=24)
MOST_DENIALS = 20  # among which a card looks for related ones
MOST_AGENTS = 50
OF_EACH_AGENT = 10

PENDING = Filter(status=Status.PENDING)


class ShownGrant(NamedTuple):
    grant: Grant
    card: Card
    reach: str
    why_paused: str | None  # it approves nothing now, but would again if this changed

    @property
    def use(self) -> str:
        """How often it has approved an ask. A face adds when it last did, in its reader's time."""
        uses = self.grant.uses
        return {0: "Not used yet", 1: "Used once"}.get(uses, f"Used {uses:,} times")


@dataclass(frozen=True, slots=True)
class View:
    gate: Gate
    reader: Principal

    async def request(self, request_id: str, known: Request | None = None) -> Request:
        """`known` spares the look-up, where the caller has just been handed the request."""
        request = known or await self.gate.store.state.get(Request, request_id)
        if request is None or not self._may_read(request):
            raise no_such_request()
        if request.is_overdue(self.gate.store.now()):
            return await self.gate.run(expire_by_id, request.id)
        return request

    def token(self, request: Request) -> str | None:
        has_token = (
            is_own(self.reader, request)
            and request.is_spendable(self.gate.store.now())
            and kind_of(request.action).yields_token
        )
        return token_for(self.gate.server_key, request) if has_token else None

    def short_card(self, request: Request) -> Card:
        """For a list or an outcome: it leaves out the recent denials."""
        return Card(request, self.reader, self.gate.rules, self.gate.store.now())

    async def card(self, request: Request) -> Card:
        if request.walled_until and not await self.wall(request):
            request = replace(request, walled_until=None)  # another request's lift took it along
        if request.status is not Status.PENDING:
            return self.short_card(request)
        store, now = self.gate.store, self.gate.store.now()
        hidden = () if self.reader.name == request.requester else self._readable.hidden_actions
        denied = await store.state.denials(request.requester, now - RECENT, hidden, MOST_DENIALS)
        return Card(request, self.reader, self.gate.rules, now, denied)

    async def page(self, wanted: Filter, limit: int, before: str | None = None) -> Page:
        """Newest first. The store leaves out what is hidden, so paging gives nothing away."""
        store = self.gate.store
        found = await store.history.requests(self._readable, wanted, limit=limit, before=before)
        requests = list(filter(self._may_read, found.requests))  # in case a reload came between
        if wanted.status is Status.PENDING:
            requests = [each for each in requests if not each.is_overdue(store.now())]
        return Page(requests, found.next)

    async def pending(self, limit: int, before: str | None = None) -> Page:
        """A page of what waits. The first also holds a few of each agent that others crowd out."""
        page = await self.page(PENDING, limit, before)
        if before or not page.next:
            return page
        counts, more = Counter(request.requester for request in page.requests), []
        for name in await self.gate.store.history.waiting_agents(self._readable, MOST_AGENTS):
            if (room := OF_EACH_AGENT - counts[name]) > 0:
                more += (await self.page(Filter(Status.PENDING, name), room, page.next)).requests
        more.sort(key=lambda request: request.id, reverse=True)
        return Page(page.requests + more, page.next)

    async def count(self, wanted: Filter) -> int:
        return await self.gate.store.history.count(self._readable, wanted)

    async def endings(self) -> list[Ending]:
        return await self.gate.store.history.endings(self._readable)

    async def mark_seen(self, requests: Iterable[Request]) -> None:
        """So that an agent whose request then expires is not told that it reached nobody."""
        ids = [
            each.id
            for each in requests
            if each.status is Status.PENDING
            and not each.reached
            and may_decide(self.gate.rules, self.reader, each)
        ]
        if ids and self.reader.kind is Kind.HUMAN:
            await self.gate.run(_mark_reached, ids)

    async def grant(self, request: Request) -> ShownGrant | None:
        """The one that was given with this request."""
        tx = self.gate.read_only()
        grant = await grants.given_with(tx, request)
        if grant is None:
            return None
        why_paused = await grants.why_paused(tx, request)
        return ShownGrant(grant, self.short_card(request), grants.reach(grant), why_paused)

    async def grants(self) -> list[ShownGrant]:
        tx = self.gate.read_only()
        ids = dict.fromkeys(each.request_id for each in await tx.state.unexpired(Grant, tx.now))
        requests = [await tx.request(each) for each in ids]
        found = [await self.grant(request) for request in requests if self._may_read(request)]
        return [each for each in found if each]

    async def wall(self, request: Request) -> Standing | None:
        return await walls.standing(self.gate.read_only(), request)

    async def walls(self) -> list[tuple[Standing, Card]]:
        """Each request that blocks others, the latest first."""
        tx = self.gate.read_only()
        ids = dict.fromkeys(
            wall.request_id
            for wall in await tx.state.unexpired(Wall, tx.now)
            if self._is_approver or wall.requester == self.reader.name
        )
        return [
            (standing, self.short_card(request))
            for request in [await tx.request(each) for each in ids]
            if self._may_read(request) and (standing := await walls.standing(tx, request))
        ]

    async def budgets(self) -> list[budgets.Balance]:
        return await budgets.balances(self.gate.read_only(), self.reader)

    async def freezes(self) -> list[Freeze]:
        return await self.gate.store.state.all(Freeze)

    @property
    def may_thaw(self) -> bool:
        return self.gate.rules.permissions.holds(self.reader, ADMIN)

    @property
    def _is_approver(self) -> bool:
        return self.gate.rules.permissions.holds(self.reader, APPROVE)

    @property
    def _readable(self) -> Readable:
        return readable_by(self.gate.rules, self.reader)

    def _may_read(self, request: Request) -> bool:
        return may_read(self.gate.rules, self.reader, request)


async def _mark_reached(tx: Transaction, ids: list[str]) -> None:
    for request_id in ids:
        tx.save(replace(await tx.request(request_id), reached=True))
