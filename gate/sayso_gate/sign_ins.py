"""Signing in: a link that works once, and the sign-in that it starts. Both are stored hashed."""

import secrets
from datetime import timedelta

from sayso_gate.approval.guards import require_human
from sayso_gate.auth import by_name, hash_secret
from sayso_gate.errors import Refusal
from sayso_gate.permission import APPROVE
from sayso_gate.principal import Kind, Principal
from sayso_gate.records import SignIn
from sayso_gate.rule import audited_as
from sayso_gate.transaction import Transaction

LINK_LIFE = timedelta(minutes=10)
LIFE = timedelta(days=7)
REPEAT_WITHIN = timedelta(minutes=1)


@audited_as("make_link")
async def make_link(tx: Transaction, person: Principal, via: str, unsigned: bool = False) -> str:
    tx.rules.permissions.require(person, APPROVE)
    require_human(person, "sign in")
    if unsigned and any(tier.require_signed for tier in tx.rules.tiers.values()):
        # In the inbox, they could approve what an unsigned press may not.
        raise Refusal("forbidden", "A tier needs signed presses, so use `saysod login NAME`.")
    for old in await tx.state.all(SignIn):
        if old.until <= tx.now:
            tx.drop(old)
    link = secrets.token_urlsafe(32)
    tx.save(SignIn(hash_secret(f"link {link}"), person.name, tx.now + LINK_LIFE))
    tx.log("login.offered", person.name, via=via)
    return link


async def start(tx: Transaction, link: str, secret: str) -> None:
    if await _has_just_started(tx, secret):
        return
    offer, person = await _live(tx, f"link {link}")
    tx.drop(offer)
    tx.save(SignIn(hash_secret(f"session {secret}"), person.name, tx.now + LIFE))
    tx.log("login.started", person.name)


async def require_startable(tx: Transaction, link: str, secret: str) -> None:
    """Comes before `start`, so that a stranger causes no write."""
    try:
        await by_link(tx, link)
    except Refusal:
        if not await _has_just_started(tx, secret):
            raise


async def _has_just_started(tx: Transaction, secret: str) -> bool:
    """A double click sends a form twice, and the browser hears only the second answer."""
    record = await tx.state.get(SignIn, hash_secret(f"session {secret}"))
    return record is not None and tx.now < record.until - LIFE + REPEAT_WITHIN


async def by_link(tx: Transaction, link: str) -> Principal:
    """Spends nothing, so that a preview or a scanner cannot."""
    return (await _live(tx, f"link {link}"))[1]


async def by_secret(tx: Transaction, secret: str) -> Principal:
    return (await _live(tx, f"session {secret}"))[1]


async def end(tx: Transaction, secret: str) -> None:
    record, person = await _live(tx, f"session {secret}")
    tx.drop(record)
    tx.log("login.ended", person.name)


async def end_all(tx: Transaction, name: str, actor: str) -> int:
    theirs = [record for record in await tx.state.all(SignIn) if record.principal == name]
    for record in theirs:
        tx.drop(record)
        tx.log("login.ended", actor, principal=name)
    return len(theirs)


async def _live(tx: Transaction, secret: str) -> tuple[SignIn, Principal]:
    record = await tx.state.get(SignIn, hash_secret(secret))
    if record and tx.now < record.until:
        person = by_name(tx.rules, record.principal)
        if person.kind is Kind.HUMAN and tx.rules.permissions.holds(person, APPROVE):
            return record, person
    raise Refusal("unauthenticated", "This link or sign-in is used up or has run out.")
