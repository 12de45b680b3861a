"""Goes through the requests since a person's last report, and sorts them into its sections."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from datetime import datetime

from sayso_gate.approval import offers
from sayso_gate.cards.masking import masked
from sayso_gate.cards.text import counted, cut, visible
from sayso_gate.errors import Refusal
from sayso_gate.history import Filter
from sayso_gate.morning.report import MOST_LINES, Section
from sayso_gate.morning.schedule import Schedule
from sayso_gate.records import Cause, Delivery, Request, Status
from sayso_gate.sessions.records import TraceKind
from sayso_gate.sessions.traces import touched_by
from sayso_gate.view import View

MOST_OFFERS = 3
MOST_LEFT_OPEN = 1000
LINE_LENGTH = 110
_PAGE = 200
_MOST_NAMED = 3  # of an agent's projects, and of its actions

FAILED, WAITING = "Sends that failed or may have", "Still waiting"
EXPIRED, DENIED, APPROVED = "Expired with no answer", "Denied", "Approved by a person"
NOTICES = "Notices"


class Activity:
    """What one report covers. It keeps counts, names and a few lines, and none of the requests."""

    def __init__(self, view: View) -> None:
        self.left_open: list[str] = []
        self._view = view
        self._actions: dict[str, Counter[str]] = defaultdict(Counter)
        self._projects: dict[str, Counter[str]] = defaultdict(Counter)
        self._touched: dict[tuple[str, TraceKind], set[str]] = defaultdict(set)
        self._heard_from: set[tuple[str, str]] = set()  # the sessions whose notice has a line
        self._counts = Counter[str]()
        self._lines: dict[str, list[str]] = defaultdict(list)
        self._offers: dict[tuple[object, str], set[str]] = defaultdict(set)

    async def read(self, schedule: Schedule, until: datetime) -> None:
        async for request in self._asked_between(schedule.since, until):
            self._count_work(request)
            self._add(request, until)
        for request_id in schedule.left_open:
            with suppress(Refusal):  # the reader may no longer see it
                self._add(await self._view.request(request_id), until)

    @property
    def sections(self) -> list[Section]:
        """There are none if nothing was asked and nothing ended."""
        if not (self._actions or self._counts.keys() - {WAITING}):
            return []
        agents = sorted(self._actions, key=lambda name: -self._actions[name].total())
        savings = list(self._savings())
        sections = [  # where room is short, the first get it
            Section("Agents at work", list(map(self._work_of, agents[:MOST_LINES])), len(agents)),
            *map(self._section, (FAILED, WAITING, EXPIRED, DENIED, NOTICES)),
            Section("Offers that would have saved presses", savings, len(savings)),
            self._section(APPROVED),
        ]
        return [section for section in sections if section.total]

    def _section(self, title: str) -> Section:
        return Section(title, self._lines[title], self._counts[title])

    async def _asked_between(self, since: datetime, until: datetime) -> AsyncIterator[Request]:
        # Newest first and with no filter by date, so that it never waits for the search index.
        before = None
        while True:
            requests, before = await self._view.page(Filter(), _PAGE, before)
            for request in requests:
                if request.created_at < since:
                    return
                if request.created_at < until:
                    yield await self._view.request(request.id, request)
            if before is None:
                return

    def _count_work(self, request: Request) -> None:
        agent = request.requester
        self._actions[agent][request.action.name.removeprefix("tool.")] += 1
        if request.project:
            self._projects[agent][request.project] += 1
        was_used = request.redeemed_at or (request.action.from_door and not request.voided)
        if request.status is Status.APPROVED and was_used and not request.erased:
            for kind, name in touched_by(request.action):
                self._touched[agent, kind].add(name)

    def _add(self, request: Request, until: datetime) -> None:
        was_waiting = request.ended_at is None or request.ended_at > until
        is_open = (was_waiting and not request.is_notice) or request.is_queued
        if is_open and len(self.left_open) < MOST_LEFT_OPEN:
            self.left_open.append(request.id)
        if request.ended_at and is_open and not request.is_queued:
            return  # it ended after this report's time, so the next one tells of it
        if not (title := _section_of(request)):
            return
        self._counts[title] += 1
        if len(self._lines[title]) < MOST_LINES and (line := self._line(request)):
            self._lines[title].append(cut(line, LINE_LENGTH))
        if title in (APPROVED, EXPIRED, WAITING) and not (request.offer_keys or request.erased):
            for offer in offers.drafted_for(self._view.gate.rules, request):
                self._offers[offer.parts, offer.text].add(request.id)

    def _line(self, request: Request) -> str | None:
        """Of a session's notices only the last has one, or they would crowd out other agents'."""
        card = self._view.short_card(request)
        if not request.is_notice:
            is_unseen = request.status is Status.EXPIRED and not request.reached
            return f"(It reached nobody.) {card.headline}" if is_unseen else card.headline
        source = request.requester, request.session or request.id
        if source in self._heard_from:
            return None
        self._heard_from.add(source)
        return f"{' · '.join(filter(None, [request.requester, card.where]))}: {card.subject}"

    def _work_of(self, agent: str) -> str:
        actions, projects = self._actions[agent], self._projects[agent].most_common(_MOST_NAMED)
        where = ", ".join(_name(posixpath.basename(each.rstrip("/"))) for each, _ in projects)
        most = ", ".join(f"{_name(name)} {n:,}" for name, n in actions.most_common(_MOST_NAMED))
        most += ", …" * (len(actions) > _MOST_NAMED)
        who = f"{agent} in {where}" if where else agent
        parts = [cut(f"{who}: {counted(actions.total(), 'call')} ({most})", LINE_LENGTH)]
        if files := self._touched[agent, TraceKind.EDIT]:
            parts.append(f"edited {counted(len(files), 'file')}")
        if hosts := self._touched[agent, TraceKind.HOST]:
            parts.append(f"reached {counted(len(hosts), 'host')}")
        return ", ".join(parts)

    def _savings(self) -> Iterator[str]:
        """Each counts only cards that no better one covers, less the press that takes it."""
        covered: set[str] = set()
        for _ in range(min(MOST_OFFERS, len(self._offers))):
            # Of those that save as much, this is the narrowest, as that was drafted first.
            (_parts, text), ids = max(self._offers.items(), key=lambda each: len(each[1] - covered))
            if saved := max(len(ids - covered) - 1, 0):
                yield f"{saved:,} fewer: {text}"
            covered |= ids


def _section_of(request: Request) -> str | None:
    if request.is_notice:
        return None if request.status is Status.DENIED else NOTICES
    delivery = request.send and request.send.status
    if request.status is Status.APPROVED:
        if delivery in (Delivery.FAILED, Delivery.BLOCKED, Delivery.UNKNOWN):
            return FAILED
        return APPROVED if request.rests_on is Cause.APPROVER else None
    titles = {Status.PENDING: WAITING, Status.EXPIRED: EXPIRED, Status.DENIED: DENIED}
    return titles.get(request.status)


def _name(text: str) -> str:
    return cut(visible(masked(text)), 24)
