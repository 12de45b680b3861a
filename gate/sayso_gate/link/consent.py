"""A new or changed target or site stays off until the operator has seen it and agreed."""

from sayso_gate.action import Action
from sayso_gate.errors import Refusal
from sayso_gate.principal import OPERATOR
from sayso_gate.records import Consent
from sayso_gate.site import SITE_PREFIX, Site
from sayso_gate.target import Target, target_name
from sayso_gate.transaction import Transaction


async def give(tx: Transaction, consents: list[Consent]) -> None:
    for consent in consents:
        tx.save(consent)
        tx.log("target.consented", OPERATOR, target=consent.target, hash=consent.hash)


async def open_target(tx: Transaction, action: Action) -> Target:
    target = tx.rules.targets.get(target_name(action))
    if target is None:
        raise Refusal("invalid", f"action: no target is named {target_name(action)}")
    consent = await tx.state.get(Consent, target.name)
    if consent is None or consent.hash != target.hash:
        raise Refusal(
            "consent_required",
            f"consent_required: {target.name} is new or changed. "
            "It stays off until the operator runs `saysod consent`.",
        )
    return target


async def open_sites(tx: Transaction, agent: str) -> list[Site]:
    given = {(each.target, each.hash) for each in await tx.state.all(Consent)}
    return [
        site
        for site in tx.rules.sites
        if site.covers(agent) and (SITE_PREFIX + site.name, site.hash) in given
    ]
