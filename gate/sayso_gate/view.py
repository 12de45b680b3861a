"""What one principal may see. Faces read requests only through this, and only lay them out."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

from sayso_gate.approval.ending import expire_by_id
from sayso_gate.approval.guards import is_own, may_read, readable_by
from sayso_gate.approval.tokens import token_for
from sayso_gate.cards.card import Card
from sayso_gate.core import Gate
from sayso_gate.errors import no_such_request
from sayso_gate.history import Ending, Filter, Page, Readable
from sayso_gate.kinds import kind_of
from sayso_gate.permission import ADMIN, APPROVE
from sayso_gate.principal import Principal
from sayso_gate.records import Freeze, Grant, Request, Status, Wall

RECENT = timedelta(hours=24)
MOST_DENIALS = 20  # among which a card looks for related ones
MOST_WALLS = 200
MOST_AGENTS = 50
OF_EACH_AGENT = 10

PENDING = Filter(status=Status.PENDING)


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

    async def grants(self) -> list[tuple[Grant, Card]]:
        tx = self.gate.read_only()
        return [
            (grant, self.short_card(request))
            for grant in await tx.state.unexpired(Grant, tx.now)
            if self._may_read(request := await tx.request(grant.request_id))
        ]

    async def walls(self) -> list[tuple[datetime, Card]]:
        """The requests that block others, and until when, the latest first."""
        tx = self.gate.read_only()
        found: dict[str, tuple[datetime, Card]] = {}
        for wall in await tx.state.unexpired(Wall, tx.now):
            if len(found) == MOST_WALLS:
                break
            if not (self._is_approver or wall.requester == self.reader.name):
                continue
            if wall.until and self._may_read(request := await tx.request(wall.request_id)):
                found[request.id] = wall.until, self.short_card(request)
        return list(found.values())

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
