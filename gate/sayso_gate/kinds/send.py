"""A send yields no token. After a yes, the gate itself delivers the message to its target."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from sayso_gate.action import Action, Params
from sayso_gate.cards.description import Description
from sayso_gate.cards.letter import Letter
from sayso_gate.cards.story import Story, Tone
from sayso_gate.cards.writer import BodyWriter
from sayso_gate.errors import Refusal
from sayso_gate.kinds.plain import Demands, RequestKind
from sayso_gate.link import consent, delivery, recipients
from sayso_gate.permission import LINK
from sayso_gate.policy import Policy
from sayso_gate.records import Delivery, Request, Send, Status
from sayso_gate.target import SEND_PREFIX, Editable, Target, target_name
from sayso_gate.transaction import Transaction

_DEMANDS = Demands(capabilities=frozenset({LINK}))
_DELIVERIES = {
    Delivery.QUEUED: Story(Tone.WAITING, "sending", "Sending."),
    Delivery.SENT: Story(Tone.GOOD, "sent", "Sent."),
    Delivery.FAILED: Story(Tone.BAD, "not sent", "NOT sent: it failed."),
    Delivery.BLOCKED: Story(Tone.BAD, "not sent", "NOT sent: it was blocked."),
    Delivery.UNKNOWN: Story(
        Tone.UNSURE,
        "outcome unknown",
        "UNKNOWN whether it arrived: check before you send it again.",
    ),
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
            send = Send(target.hash, target.preview(action.params))
            return await recipients.with_first_times(tx, request, target, send)
        except Refusal as refusal:
            if request.unedited is None:  # a refused edit leaves the send as it was
                tx.log("send.blocked", request.requester, action=action.name, code=refusal.code)
            raise

    def has_same_effect(self, one: Request, other: Request) -> bool:
        return _send(one).target_hash == _send(other).target_hash

    def shown_params(self, request: Request) -> Params:
        """The destination and the rendered message, which hold every param."""
        return _send(request).preview or request.action.params

    def describe(self, action: Action, writer: BodyWriter) -> Description:
        params, target = action.params, target_name(action)
        if letter := _letter_in(params):
            if isinstance(sender := letter.rest.get("sender"), str):
                del letter.rest["sender"]
                lines = letter.lines(writer, sender)
                return Description("email", letter.gist(writer), lines, (), f"the target {target}")
            return Description(f"send to {target}", letter.gist(writer), letter.lines(writer))
        said = (params.get(key) for key in ("message", "content", "text"))
        text = next((each for each in said if isinstance(each, str)), None)
        subject = writer.gist(text) if text else writer.gist_of(_sent_part(params))
        return Description(f"send to {target}", subject, writer.values(params))

    def editables(self, action: Action, targets: Mapping[str, Target]) -> Sequence[Editable]:
        target = targets.get(target_name(action))
        return (target and target.editables) or super().editables(action, targets)

    def topics(self, action: Action) -> set[str]:
        return {action.name.lower()}

    def what_followed(self, request: Request, now: datetime) -> Story:
        send = _send(request)
        story = _DELIVERIES[send.status or Delivery.QUEUED]
        if send.confirmed_by:
            return story._replace(text=send.detail or "")
        again = f"{send.repeated_by or 'An approver'} had it sent again." if send.repeated else ""
        detail = None if story.tone is Tone.WAITING else send.detail
        return story._replace(text=" ".join(filter(None, [again, story.text, detail])))

    def after_ending(self, tx: Transaction, request: Request) -> Request:
        if request.status is Status.APPROVED:
            return delivery.queued(tx, request, _send(request))
        why = f"It was {request.status}."
        return delivery.concluded(tx, request, _send(request), Delivery.BLOCKED, why)

    def after_withdrawal(self, tx: Transaction, request: Request) -> Request:
        if _send(request).in_flight:
            return request
        why = request.withdrawal
        return delivery.concluded(tx, request, _send(request), Delivery.BLOCKED, why)


def _sent_part(preview: Params) -> Params:
    """What an HTTP target sends, without its method and its address."""
    parts = (preview.get(name) for name in ("mail", "body", "form"))
    return next((part for part in parts if isinstance(part, dict)), preview)


def _letter_in(preview: Params) -> Letter | None:
    part = _sent_part(preview)
    around = {} if part is preview else {k: v for k, v in preview.items() if v is not part}
    return Letter.within(part | around) if around.keys().isdisjoint(part) else None


def _send(request: Request) -> Send:
    return request.send or Send()  # one that was denied at once was never prepared
