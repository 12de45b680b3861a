"""Tries the webhooks that are due at one receiver."""

import asyncio
import logging
from collections.abc import Callable, Sequence

from sayso_adapters.store.engine import StoreError
from sayso_bot.outbox.recording import retry_until_stored
from sayso_config.schema import Config
from sayso_config.secrets import Secrets
from sayso_gate.core import Gate
from sayso_gate.outbox.webhooks import record_attempts
from sayso_gate.records import WEBHOOK_DESTINATION, OutboxRow, Request

AT_ONCE = 8

log = logging.getLogger(__name__)


class Webhooks:
    def __init__(self, gate: Gate, secrets: Secrets, config: Callable[[], Config]) -> None:
        self._gate, self._secrets, self._config = gate, secrets, config
        self.problems: dict[str, str | None] = {}  # of the last attempts, by destination

    async def attempt(self, destination: str, due: Sequence[OutboxRow]) -> None:
        problems = dict(zip(due, await asyncio.gather(*map(self._post, due)), strict=True))
        problem = next(filter(None, problems.values()), None)
        if problem and problem != self.problems.get(destination):
            log.warning("%s did not take a message: %s", destination, problem)
        self.problems[destination] = problem
        await retry_until_stored(lambda: self._gate.run(record_attempts, destination, problems))

    async def _post(self, row: OutboxRow) -> str | None:
        from sayso_adapters.webhooks.sender import post  # only a gate with webhooks needs it

        name = row.destination.removeprefix(WEBHOOK_DESTINATION)
        try:
            request = await self._gate.store.state.get(Request, row.request_id)
            config, webhook = self._config(), self._gate.rules.webhooks.get(name)
            if not (request and webhook and webhook.is_told_of(request)):
                return None  # the config no longer asks for it
            return await post(request, name, config.webhooks[name], self._secrets, config.network)
        except StoreError as error:
            return f"The store could not be read: {error}"
        except Exception as error:
            return f"It broke with {type(error).__name__}"  # its text could hold a secret
