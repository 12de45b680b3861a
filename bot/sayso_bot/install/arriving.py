"""Checks a trial that was copied to production. `moving.py` runs this as the service user."""

import sys
from pathlib import Path

import uvloop
from msgspec import json

from sayso_adapters.store.engine import StoreError
from sayso_bot.home import consents
from sayso_bot.home.backups import require_undamaged
from sayso_bot.home.folder import Home
from sayso_bot.home.opening import open_home
from sayso_config.errors import ConfigError
from sayso_gate import audit
from sayso_gate.link.consent import give


async def arrive(home: Home, definitions_before: dict[str, str]) -> None:
    async with open_home(home) as opened:
        await require_undamaged(opened.store.engine)
        await audit.verify(opened.store.history.audit())
        await opened.secrets.check(opened.config)
        # A target whose secret has only moved is still the one that was agreed to.
        agreed = await consents.given(opened)
        same = [
            each
            for each in await consents.waiting(opened)
            if agreed.get(each.target) == definitions_before[each.target]
        ]
        await opened.gate.run(give, same)


if __name__ == "__main__":
    try:
        before = json.decode(sys.stdin.buffer.read(), type=dict[str, str])
        uvloop.run(arrive(Home(Path(sys.argv[1])), before))
    except (ConfigError, StoreError, audit.BrokenChain) as error:
        sys.exit(str(error))
