"""An ask whose yes is used at once, so that an allowed call takes one commit and not two."""

from msgspec.structs import replace

from sayso_gate.approval import asking, tokens
from sayso_gate.kinds import kind_of
from sayso_gate.principal import Principal
from sayso_gate.records import Status
from sayso_gate.rule import audited_as
from sayso_gate.transaction import Transaction


@audited_as("ask")
async def ask_and_spend(
    tx: Transaction, requester: Principal, ask: asking.Ask
) -> tuple[asking.Asked, bool]:
    """Also says whether a yes was spent for this very ask. A person's yes never is."""
    request, is_new = asked = await asking.ask(tx, requester, ask)
    # Several callers can join a request that has a card, and only one of them may use its yes.
    if request.asked_person or request.status is not Status.APPROVED:
        return asked, False
    if not is_new:  # The caller repeats a call whose answer it never heard.
        whole = replace(request, action=ask.action)  # the same, but with no secret erased
        return asked, bool(request.redeemed_at) and await tokens.may_repeat(tx, requester, whole)
    if not kind_of(request.action).yields_token:
        return asked, False
    return asked._replace(request=await tokens.mark_spent(tx, requester.name, request)), True
