"""The doctor's findings on API keys that run out with nothing to take their place."""

from datetime import timedelta

from sayso_adapters.finding import Finding
from sayso_bot.home.opening import OpenHome
from sayso_gate.records import ApiKey

_NOTICE = timedelta(days=14)


async def examine_keys(opened: OpenHome) -> list[Finding]:
    now = opened.store.now()
    keys = [key for key in await opened.store.state.all(ApiKey) if not key.confined]
    provided_for = {key.principal for key in keys if key.is_live(now + _NOTICE)}
    return [
        Finding(
            f"principal {key.principal}",
            f"its key {key.id} {'expired' if key.has_expired(now) else 'expires'} on "
            f"{key.expires_at:%Y-%m-%d}",
            f"`saysod key issue {key.principal}`, or `saysod key revoke {key.id}` if unused",
            is_warning=True,
        )
        for key in keys
        if not key.revoked_at and key.principal not in provided_for
    ]
