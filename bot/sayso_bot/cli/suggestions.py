"""Finds the asks that people have always approved, and writes an exact rule for each."""

from collections import Counter

import tomlkit

from sayso_gate.action import Purpose
from sayso_gate.auth import THE_OPERATOR, by_name
from sayso_gate.cards.card import Card
from sayso_gate.core import Gate
from sayso_gate.history import Filter
from sayso_gate.policy import Disposition
from sayso_gate.principal import Kind
from sayso_gate.records import Request, Status
from sayso_gate.rulebook import Rulebook
from sayso_gate.view import View

MOST_READ = 20_000


async def suggestions(gate: Gate, times: int) -> list[str]:
    view, rules = View(gate, THE_OPERATOR), gate.rules
    approvals: Counter[tuple[str, str]] = Counter()
    refused: set[tuple[str, str]] = set()
    examples: dict[tuple[str, str], Request] = {}
    cursor, read = None, 0
    while read < MOST_READ:
        page = await view.page(Filter(asked_person=True, purpose=Purpose.APPROVAL), 500, cursor)
        for request in page.requests:
            ask = (request.requester, request.asked.digest)
            if request.status is Status.DENIED or request.unedited:
                refused.add(ask)
            elif request.status is Status.APPROVED and _by_a_human(rules, request):
                approvals[ask] += 1
                if approvals[ask] == times:
                    examples[ask] = request
        cursor, read = page.next, read + len(page.requests)
        if cursor is None:
            break
    return [
        _rule(view.short_card(examples[ask]), count)
        for ask, count in approvals.most_common()
        if count >= times and ask not in refused and _would_help(rules, examples[ask])
    ]


def _by_a_human(rules: Rulebook, request: Request) -> bool:
    return any(by_name(rules, name).kind is Kind.HUMAN for name in request.approvals)


def _would_help(rules: Rulebook, request: Request) -> bool:
    terms = rules.terms(request.action)
    is_asked = rules.ruling(request.action, terms, request.requester).then is Disposition.ASK
    return is_asked and not terms.why_no_rule_allows(by_name(rules, request.requester))


def _rule(card: Card, count: int) -> str:
    request = card.request
    rule = {
        "action": request.action.name,
        "agent": request.requester,
        "digest": request.action.digest,
        "then": "allow",
    }
    return f"# Approved {count} times: {card.summary}\n{tomlkit.dumps({'policies': [rule]})}"
