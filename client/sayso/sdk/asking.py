"""What the SDK says to the gate, written once as blocking steps of a job."""

from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import NotRequired, TypedDict

from sayso.client import Client
from sayso.errors import Invalid, Json, note_of
from sayso.outcome import result_of, token_of
from sayso.profile import Profile
from sayso.sdk.arguments import snapshot
from sayso.sdk.job import Job, last_call, on_connect, pause
from sayso.transport import UNIX, Transport

SEND = "send."


class AskOptions(TypedDict):
    reason: str
    risk: NotRequired[str | None]
    ttl_seconds: NotRequired[int | None]
    again: NotRequired[bool]
    editable: NotRequired[bool]


@dataclass(frozen=True)
class Approval:
    id: str
    action: str
    params: Json
    """What may be done. With `editable`, the approver may have changed it."""
    by: str | None
    note: str | None
    token: str = field(repr=False)


def connect(found: Profile) -> Client:
    if not found.key and not found.url.startswith(UNIX):
        raise Invalid(
            "no_key",
            "No key. Set SAYSO_KEY or `key` in the profile, or pass `key` with `url`. "
            "The operator makes one with: saysod key issue NAME",
        )
    return Client(Transport(found.url, found.key, found.ca, pause, on_connect))


class Ask:
    """One request. Its params are copied at once, on the caller's thread."""

    def __init__(
        self, client: Client, action: str, params: Json | None, options: AskOptions
    ) -> None:
        self._client, self._action, self._options = client, action, options
        self._params = snapshot({} if params is None else params)

    def create(self, job: Job) -> Json:
        request, created = self._client.ask(self._action, self._params, **self._options)
        if created:
            job.undo = lambda: self._client.cancel(request["id"])
        return request

    def approval(self, job: Job) -> Approval:
        return self._approved(job)[1]

    def redeemed(self, job: Job) -> Approval:
        request, approval = self._approved(job)
        self._client.redeem(request, approval.token, approval.params)
        job.undo = lambda: self._client.report(approval.id, False, note="Interrupted; never ran.")
        return approval

    def sent(self, job: Job) -> object:
        return result_of(self._ended(job))

    def _ended(self, job: Job) -> Json:
        request = self.create(job)
        with job.waiting():
            return self._client.wait(request)

    def _approved(self, job: Job) -> tuple[Json, Approval]:
        refuse_send(self._action)
        request = self._ended(job)
        token, decision = token_of(request), request.get("decision") or {}
        edited = self._options.get("editable") and request.get("edited")
        params = request["params"] if edited else self._params
        by, note = decision.get("by"), note_of(request)
        return request, Approval(request["id"], self._action, params, by, note, token)


def refuse_send(action: str) -> None:
    # The gate would perform it, and the caller, given no token, would think that it had not.
    if action.lower().startswith(SEND):  # The gate ignores the case of an action's name.
        raise Invalid("is_a_send", f"The gate performs {action} itself. Use `send` for it.")


def report(client: Client, approval: Approval, failure: BaseException | None) -> Future[None]:
    # Only the type: an exception's text may hold secrets, and approvers see the note.
    note = None if failure is None else type(failure).__name__
    return last_call(lambda: client.report(approval.id, failure is None, note=note))
