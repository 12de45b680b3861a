"""What a rule is given: the state to read, the rulebook, the time, and a change to fill in."""

from datetime import datetime
from typing import TYPE_CHECKING

from msgspec import Struct, field

from sayso_gate.audit import Event
from sayso_gate.errors import no_such_request
from sayso_gate.records import Record, Request
from sayso_gate.state import Change, Dropped, R, State

if TYPE_CHECKING:
    from sayso_gate.rulebook import Rulebook


class Transaction(Struct):
    state: State
    rules: "Rulebook"
    now: datetime
    change: Change = field(default_factory=Change)
    # The request that was last looked up, so that a refusal can be logged against it.
    about: Request | None = None

    async def request(self, request_id: str) -> Request:
        self.about = await self.state.get(Request, request_id)
        if self.about is None:
            raise no_such_request()
        return self.about

    def save(self, record: R) -> R:
        self.change.writes.append(record)
        return record

    def drop(self, record: Record) -> None:
        self.change.writes.append(Dropped(record))

    def log(
        self, event: str, actor: str, request: Request | None = None, /, **detail: object
    ) -> None:
        """Audits an event. Params and free text stay out, so that they can be erased."""
        entry: Event = {"at": self.now, "event": event, "actor": actor}
        if request:
            entry |= {
                "request": request.id,
                "requester": request.requester,
                "action": request.action.name,
                "digest": request.action.digest,
            }
        self.change.events.append(entry | detail)
