"""Makes a kind's drafts into offers, each for one agent in one session or project."""

from collections.abc import Iterator
from datetime import timedelta
from hashlib import sha256

from msgspec import json

from sayso_gate.cards.masking import masked
from sayso_gate.cards.text import visible
from sayso_gate.errors import Refusal
from sayso_gate.kinds import kind_of
from sayso_gate.offer import Offer, Scope
from sayso_gate.records import Request

LASTS = timedelta(days=30)  # unless it is for a session, and that ends sooner
LONGEST_TEXT = 300  # so that every face can show all of it


def drafted_for(request: Request) -> Iterator[Offer]:
    """Narrowest first. An agent that only claims its session and project gets none."""
    if not (request.origin_proven and request.session and request.project):
        return
    action = request.action
    for draft in kind_of(action).offers(action):
        if draft.scope is Scope.SESSION:
            within, until = request.session, "until this session ends"
        else:
            within, until = (
                request.project,
                f"for {LASTS.days} days, in the project {request.project}",
            )
        text = visible(f"{request.requester} may {draft.may}, {until}.")
        # The text outlasts the request's secrets, and goes to third parties.
        if len(text) <= LONGEST_TEXT and masked(draft.may) == draft.may:
            parts = ("offer", action.from_door, action.name, draft.id, within, draft.bound_to)
            key = sha256(json.encode(parts)).hexdigest()
            yield Offer(draft.id, draft.label, text, key, draft.scope)


def named(request: Request, offer_id: str) -> Offer:
    by_id = {offer.id: offer for offer in drafted_for(request)}
    if offer_id not in by_id:
        has = f"only {', '.join(by_id)}" if by_id else "none, so leave it out"
        raise Refusal("invalid", f"offer: this request has {has}")
    return by_id[offer_id]
