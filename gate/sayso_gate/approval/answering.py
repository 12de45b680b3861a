"""The one way to answer a question, or to reply to a notice. An answer approves nothing."""

from msgspec import Struct
from msgspec.structs import replace

from sayso_gate.approval.deciding import MAX_NOTE, require_signed
from sayso_gate.approval.ending import end, require_pending
from sayso_gate.approval.guards import request_to_decide
from sayso_gate.errors import Refusal
from sayso_gate.kinds.question import options_of, takes_an_answer, takes_several
from sayso_gate.principal import Principal
from sayso_gate.records import Cause, Decision, Request, Status
from sayso_gate.rule import audited_as
from sayso_gate.transaction import Transaction


class Reply(Struct, frozen=True):
    via: str  # the channel that vouched for the approver
    text: str = ""  # in their own words
    chosen: tuple[int, ...] = ()  # the numbers of choices, which start at 1
    unsigned: bool = False  # the channel has a signed mode, and this did not come through it


@audited_as("answer")
async def answer(tx: Transaction, person: Principal, request_id: str, reply: Reply) -> Request:
    request = await request_to_decide(tx, person, request_id)
    if request.is_approval:
        raise Refusal("invalid", "This asks for an approval, so approve it or deny it.")
    if not takes_an_answer(request.action):
        raise Refusal("request_ended", "This takes no answer.")
    await require_pending(tx, request)
    require_signed(tx, request, is_unsigned=reply.unsigned)
    text, chosen = _said(request, reply)
    decision = Decision(person.name, reply.via, Cause.APPROVER, tx.now, text)
    return await end(tx, replace(request, reached=True, chosen=chosen), Status.ANSWERED, decision)


def _said(request: Request, reply: Reply) -> tuple[str, tuple[int, ...]]:
    """The answer as one text, and the choices in it."""
    labels = [option.label for option in options_of(request.action)]
    chosen, typed = tuple(sorted(set(reply.chosen))), reply.text if reply.text.strip() else ""
    if len(typed) > MAX_NOTE:
        raise Refusal("invalid", f"text: use {MAX_NOTE:,} characters at most")
    if not (chosen or typed):
        raise Refusal("invalid", "The answer is empty.")
    if not all(1 <= number <= len(labels) for number in chosen):
        have = f"choices 1 to {len(labels)}" if labels else "no choices"
        raise Refusal("invalid", f"There is no such choice: this has {have}.")
    if len(chosen) > 1 and not takes_several(request.action):
        raise Refusal("invalid", "This question takes only one choice.")
    if not chosen and typed in labels:
        return typed, (labels.index(typed) + 1,)
    picked = ", ".join(labels[number - 1] for number in chosen)
    return "\n".join(filter(None, [picked, typed])), chosen
