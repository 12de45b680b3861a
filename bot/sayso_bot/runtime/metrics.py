"""Prometheus metrics. Counters are this process's own; gauges are read when they are asked for."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from sayso_adapters.store.store import SqlStore
from sayso_bot.outbox.worker import OutboxWorker
from sayso_gate.outbox.quota import used_today
from sayso_gate.records import Cause, Request, Status
from sayso_gate.risk import Risk
from sayso_gate.state import Change

_WAITS = (1, 5, 15, 60, 300, 900, 3600, 4 * 3600, 24 * 3600)
_ENDINGS = {f"request.{status}": status for status in Status}


class Metrics:
    def __init__(self, store: SqlStore, outbox: OutboxWorker) -> None:
        self._store, self._outbox = store, outbox
        self._counted = CollectorRegistry()
        ended = Counter("sayso_requests_ended", "By how", ["status"], registry=self._counted)
        self._ended = {
            event: ended.labels(status)
            for event, status in _ENDINGS.items()
            if status is not Status.PENDING
        }
        self._waits = Histogram(
            "sayso_decision_seconds", "From ask to answer", buckets=_WAITS, registry=self._counted
        )

    def on_commit(self, change: Change) -> None:
        answered = set()
        for event in change.events:
            if counter := self._ended.get(event["event"]):
                counter.inc()
                if event.get("cause") is Cause.APPROVER:
                    answered.add(event["request"])
        for record in change.writes:
            if isinstance(record, Request) and record.ended_at and record.id in answered:
                answered.remove(record.id)
                self._waits.observe((record.ended_at - record.created_at).total_seconds())

    async def text(self) -> bytes:
        registry, now = CollectorRegistry(), self._store.now()

        def gauge(name: str, meaning: str, label: str, values: dict[str, float]) -> None:
            made = Gauge(f"sayso_{name}", meaning, [label], registry=registry)
            for key, value in values.items():
                made.labels(key).set(value)

        found = await self._store.history.pending_by_risk()
        pending = {risk: found.get(risk, (0, now.timestamp())) for risk in Risk}
        gauge("pending", "Requests that wait", "risk", {r: n for r, (n, _) in pending.items()})
        ages = {risk.value: now.timestamp() - since for risk, (_, since) in pending.items()}
        gauge("pending_oldest_seconds", "The longest wait", "risk", ages)
        gauge("outbox_depth", "Not yet done", "place", await self._store.history.backlog(now))
        channels, destinations = self._outbox.channels, self._outbox.destinations
        listening = {kind: float(not channel.problem) for kind, channel in channels.items()}
        gauge("channel_up", "Presses can arrive", "channel", listening)
        taking = {
            name: float(not destination.problem) for name, destination in destinations.items()
        }
        taking |= {name: float(not why) for name, why in self._outbox.webhooks.problems.items()}
        gauge("place_up", "The last message went out", "place", taking)
        waits = {
            name: float(destination.rate_limited) for name, destination in destinations.items()
        }
        gauge("place_rate_limit_waits", "Since the last reload", "place", waits)
        gauge(
            "quota_used", "Messages today", "quota", dict(await used_today(self._store.state, now))
        )
        return generate_latest(self._counted) + generate_latest(registry)
