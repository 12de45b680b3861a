"""Makes drafts into offers, each for one agent in one session or project.

A call at the door has one need, for which its kind drafts the offers. A hook's call has one need
for each command or folder that the starter policy asks about, and an offer grants each of them.
"""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from hashlib import sha256
from typing import NamedTuple

from msgspec import json

from sayso_gate.cards.masking import masked
from sayso_gate.cards.story import listed
from sayso_gate.cards.text import visible
from sayso_gate.errors import Refusal
from sayso_gate.kinds import kind_of
from sayso_gate.offer import Draft, Offer, Part, Scope
from sayso_gate.records import Request
from sayso_gate.rulebook import Rulebook
from sayso_gate.starter.verdict import Need

LASTS = timedelta(days=30)  # unless it is for a session, and that ends sooner
CLAIMED_SESSION_LASTS = timedelta(hours=24)  # since a host may never say that it has ended
LONGEST_PART = 300  # characters of one grant's text, so that every face can show all of it
LONGEST_TEXT = 600  # of an offer that gives several


class _Within(NamedTuple):
    """Where and for how long a grant holds."""

    scope: Scope
    names: tuple[str | None, ...]
    lasts: timedelta
    words: str


def drafted_for(rules: Rulebook, request: Request) -> Iterator[Offer]:
    """Narrowest first."""
    needs, scopes = _needs(rules, request)
    if not (needs and scopes):
        return
    if request.action.from_door:
        picks = [(each.id, each.label, scopes[each.scope], [each]) for each in needs[0].drafts]
    else:
        picks = list(_combined(needs, scopes))
    seen = set()
    for offer_id, label, within, drafts in picks:
        mays = {_key(request, within, draft.bound_to): draft.may for draft in drafts}
        parts = tuple(Part(key, _text(request, within, may)) for key, may in mays.items())
        may = listed([*dict.fromkeys(mays.values())])
        text = _text(request, within, may)
        is_short = len(text) <= LONGEST_TEXT and all(len(p.text) <= LONGEST_PART for p in parts)
        # The text outlasts the request's secrets, and goes to third parties.
        if is_short and masked(may) == may and parts not in seen:
            seen.add(parts)
            yield Offer(offer_id, label, text, parts, within.scope, within.lasts)


def named(rules: Rulebook, request: Request, offer_id: str) -> Offer:
    by_id = {offer.id: offer for offer in drafted_for(rules, request)}
    if offer_id not in by_id:
        has = f"only {', '.join(by_id)}" if by_id else "none, so leave it out"
        raise Refusal("invalid", f"offer: this request has {has}")
    return by_id[offer_id]


def covering_keys(rules: Rulebook, request: Request) -> list[list[str]]:
    """For each of its needs, the keys of the grants that would meet it."""
    needs, scopes = _needs(rules, request)
    return [
        [_key(request, within, each) for each in need.covered_by for within in scopes.values()]
        for need in needs
    ]


def _needs(rules: Rulebook, request: Request) -> tuple[Sequence[Need], dict[Scope, _Within]]:
    action, session = request.action, request.session
    if action.from_door:
        drafts = tuple(kind_of(action).offers(action))
        needs: Sequence[Need] = [Need("", "", drafts)] if drafts and request.origin_proven else ()
        project = request.project
    else:
        # There is no verdict where the operator's own rule asks, so no offer gets around that.
        verdict = rules.starters_verdict(request)
        if verdict is None or any(need.guarded or need.is_denied for need in verdict.needs):
            return (), {}
        needs, project = verdict.needs, verdict.project.path if verdict.project else None
    scopes = []
    if session and request.origin_proven:
        scopes.append(_Within(Scope.SESSION, (session,), LASTS, "until this session ends"))
    elif session:
        words = "in this session, for a day at most"
        scopes.append(_Within(Scope.SESSION, (session, project), CLAIMED_SESSION_LASTS, words))
    if project:
        words = f"for {LASTS.days} days, in the project {project}"
        scopes.append(_Within(Scope.PROJECT, (project,), LASTS, words))
    return needs, {within.scope: within for within in scopes}


def _combined(
    needs: Sequence[Need], scopes: dict[Scope, _Within]
) -> Iterator[tuple[str, str, _Within, list[Draft]]]:
    """A call gets an offer only if every need has a draft, so the offer's words say all of it."""
    if not all(need.drafts for need in needs):
        return
    widest = None
    if session := scopes.get(Scope.SESSION):
        yield "session", "Allow in session", session, [need.drafts[0] for need in needs]
        widest = session, [need.drafts[-1] for need in needs]
    lasting = [[each for each in need.drafts if each.scope is Scope.PROJECT] for need in needs]
    if (project := scopes.get(Scope.PROJECT)) and all(lasting):
        yield "project", "Allow in project", project, [drafts[0] for drafts in lasting]
        widest = project, [drafts[-1] for drafts in lasting]
    if widest:
        yield "wide", "Allow more", *widest


def _text(request: Request, within: _Within, may: str) -> str:
    return visible(f"{request.requester} may {may}, {within.words}.")


def _key(request: Request, within: _Within, bound_to: tuple[object, ...]) -> str:
    # A grant to read a folder covers every tool that reads, so a tool's name is left out.
    name = request.action.name if request.action.from_door else None
    return sha256(json.encode(("offer", name, within.scope, within.names, bound_to))).hexdigest()
