"""Which targets and sites the operator has yet to agree to."""

from sayso_bot.home.opening import OpenHome
from sayso_gate.records import Consent


async def given(opened: OpenHome) -> dict[str, str]:
    """Each definition that was agreed to, by its name."""
    return {each.target: each.definition for each in await opened.store.state.all(Consent)}


async def waiting(opened: OpenHome) -> list[Consent]:
    agreed = await given(opened)
    return [
        Consent(name, table.hash, table.definition)
        for name, table in opened.config.needing_consent.items()
        if agreed.get(name) != table.definition
    ]
