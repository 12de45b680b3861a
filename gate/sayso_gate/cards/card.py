"""What the approver sees, made once. Channels only lay it out.

Each text here has its control, bidi and invisible characters escaped, but is still the agent's:
a channel must keep its own markup from reading it.
"""

from collections.abc import Iterable
from datetime import datetime
from functools import cached_property

from msgspec.structs import replace

from sayso_gate.approval.choices import choices_for
from sayso_gate.approval.guards import may_read
from sayso_gate.auth import ANY_APPROVER
from sayso_gate.cards.body import body
from sayso_gate.cards.masking import masked
from sayso_gate.cards.text import cut, visible
from sayso_gate.kinds import kind_of
from sayso_gate.principal import GATE, Principal
from sayso_gate.records import Request, Status
from sayso_gate.rulebook import Rulebook

BODY_START = 8192
SUMMARY_LENGTH = 100
REASON_LENGTH = 1000


class Card:
    """One request, as one reader may see it. `View` makes these."""

    def __init__(
        self,
        request: Request,
        reader: Principal,
        rules: Rulebook,
        now: datetime,
        denied: Iterable[Request] = (),  # what approvers lately denied this agent, newest first
    ) -> None:
        # The operator's routes choose what a shared channel is shown.
        is_readable = reader is ANY_APPROVER or may_read(rules, reader, request)
        self.request = request if is_readable else request.without_text()
        self.reader = reader
        self.choices = choices_for(rules, reader, request, now)
        self._denied = [
            Card(each, reader, rules, now) for each in denied if may_read(rules, reader, each)
        ]

    def _body(self, most: int | None = None, *, hide_secrets: bool = False) -> str:
        request = self.request
        kind = kind_of(request.action)
        params = {"erased": True} if request.erased else kind.shown_params(request)
        shown, erased = replace(request.action, params=params), request.secrets_erased
        return body(shown, most=most, hide_secrets=hide_secrets, secrets_erased=erased)

    @cached_property
    def body(self) -> str:
        """The whole of the params. Approve may appear only beside this and the action's name."""
        return self._body()

    @cached_property
    def body_start(self) -> str:
        """The body, or its first BODY_START characters: more than any channel has room for."""
        return self._body(BODY_START)

    @cached_property
    def masked_body_start(self) -> str:
        """For third-party channels."""
        return self._body(BODY_START, hide_secrets=True)

    @property
    def is_masked(self) -> bool:
        return self.masked_body_start != self.body_start

    @cached_property
    def summary(self) -> str:
        """One masked line to know the request by. Never enough to approve it."""
        start = self._body(SUMMARY_LENGTH * 4, hide_secrets=True)
        gist = start.split("\n")[0] if start.startswith("$ ") else " ".join(start.split())
        return cut(f"{self.request.action.name} {gist}".strip(), SUMMARY_LENGTH)

    @cached_property
    def reason(self) -> str:
        """The agent's claim: one masked line. Cut it further before it costs the action room."""
        return cut(visible(masked(cut(self.request.reason, REASON_LENGTH * 2))), REASON_LENGTH)

    @cached_property
    def denials(self) -> tuple[str, ...]:
        return tuple(card.summary for card in self._denied)

    @property
    def note(self) -> str:
        decision = self.request.decision
        return visible(masked(decision.note)) if decision and decision.note else ""

    @property
    def status_line(self) -> str:
        """The request's state, in a sentence that holds none of the agent's text."""
        return self._state + (" Its secrets were erased." if self.request.secrets_erased else "")

    @property
    def _state(self) -> str:
        request = self.request
        if decision := request.decision:
            how = f"via {decision.via}" if decision.via != GATE else f"({decision.cause})"
            who = " and ".join(request.approvals) if request.status is Status.APPROVED else ""
            edited = ", with edits" if request.unedited else ""
            decided = f"{request.status.title()} by {who or decision.by} {how}{edited}."
            return f"{decided} {kind_of(request.action).what_followed(request)}".rstrip()
        if request.status is Status.EXPIRED:
            return "Expired: nobody decided in time."
        if request.status is Status.CANCELLED:
            return f"Cancelled by {request.requester}."
        if request.quorum > 1:
            so_far = f" ({', '.join(request.approvals)})" if request.approvals else ""
            return f"Waiting: {len(request.approvals)} of {request.quorum} approvals{so_far}."
        return "Waiting for a decision."

    def text(self, *, whole: bool) -> str:
        """The card, unmasked, for a terminal."""
        request, shown = self.request, self.body if whole else cut(self.body_start, BODY_START - 1)
        lines = [
            f"{request.requester} asks: {request.action.name} ({request.risk} risk)",
            *([f"  {shown}".replace("\n", "\n  ")] if shown else []),
            f"Reason, as the agent claims: {self.reason}",
            *(f"Recently denied: {denial}" for denial in self.denials),
            self.status_line,
        ]
        if request.status is Status.PENDING:
            lines.append(f"Expires at {request.expires_at:%Y-%m-%d %H:%M:%S} UTC.")
        if self.note:
            lines.append(f"Note: {self.note}")
        return "\n".join(lines)
