"""A send yields no token. After a yes, the gate itself delivers the message to its target."""

from collections.abc import Mapping

from msgspec.structs import replace

from sayso_gate.action import Action, Params
from sayso_gate.errors import Refusal
from sayso_gate.kinds.plain import Demands, RequestKind
from sayso_gate.link import consent, delivery
from sayso_gate.permission import LINK
from sayso_gate.policy import Policy
from sayso_gate.records import Delivery, Request, Send, Status
from sayso_gate.target import SEND_PREFIX, Target, target_name
from sayso_gate.transaction import Transaction

_DEMANDS = Demands(capabilities=frozenset({LINK}))
_DELIVERIES = {
    Delivery.QUEUED: "Sending.",
    Delivery.SENT: "Sent.",
    Delivery.FAILED: "NOT sent: it failed. {}",
    Delivery.BLOCKED: "NOT sent: it was blocked. {}",
    Delivery.UNKNOWN: "UNKNOWN whether it arrived: check before you send it again. {}",
}


class SendKind(RequestKind):
    names = f"{SEND_PREFIX}*"
    yields_token = False

    def demands(self, action: Action) -> Demands:
        return _DEMANDS

    def why_allow_falls_short(
        self, action: Action, allow: Policy, targets: Mapping[str, Target]
    ) -> str | None:
        if not allow.names_exactly(action):
            return "an allow for a send must name its target exactly"
        target = targets.get(target_name(action))
        choosing = sorted(target.choosing_params) if target else []
        if untested := [f"`{name}`" for name in choosing if not allow.tests(name)]:
            return (
                "an allow for a send must test each param that picks among the target's choices: "
                f"add {' and '.join(untested)} to the `when` of {allow.name}"
            )
        return None

    async def prepare(self, tx: Transaction, request: Request) -> Request:
        """Fixes the target and the message, which is what the approver will be shown."""
        action = request.action
        try:
            target = await consent.open_target(tx, action)
            return replace(request, send=Send(target.hash, target.preview(action.params)))
        except Refusal as refusal:
            if request.unedited is None:  # a refused edit leaves the send as it was
                tx.log("send.blocked", request.requester, action=action.name, code=refusal.code)
            raise

    def has_same_effect(self, one: Request, other: Request) -> bool:
        return _send(one).target_hash == _send(other).target_hash

    def shown_params(self, request: Request) -> Params:
        """The destination and the rendered message, which hold every param."""
        return _send(request).preview or request.action.params

    def what_followed(self, request: Request) -> str:
        send = _send(request)
        if send.status is None or request.status is not Status.APPROVED:
            return ""
        return _DELIVERIES[send.status].format(send.detail or "").strip()

    def after_ending(self, tx: Transaction, request: Request) -> Request:
        if request.status is Status.APPROVED:
            return delivery.queued(tx, request, _send(request))
        why = f"It was {request.status}."
        return delivery.concluded(tx, request, _send(request), Delivery.BLOCKED, why)

    def after_withdrawal(self, tx: Transaction, request: Request, actor: str) -> Request:
        if _send(request).in_flight:
            return request
        why = f"It was withdrawn by {actor}."
        return delivery.concluded(tx, request, _send(request), Delivery.BLOCKED, why)


def _send(request: Request) -> Send:
    return request.send or Send()  # one that was denied at once was never prepared
