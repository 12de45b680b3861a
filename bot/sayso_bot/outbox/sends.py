"""Performs approved sends, each attempt with the gate's permit. Nothing else may perform one."""

import logging
from collections.abc import Callable

from sayso_bot.outbox.recording import retry_until_stored
from sayso_config.schema import Config
from sayso_config.secrets import Secrets
from sayso_gate.core import Gate
from sayso_gate.link import attempts
from sayso_gate.records import OutboxRow
from sayso_gate.target import target_name

log = logging.getLogger(__name__)


class Sends:
    def __init__(self, gate: Gate, secrets: Secrets, config: Callable[[], Config]) -> None:
        self._gate, self._secrets, self._config = gate, secrets, config

    async def attempt(self, row: OutboxRow) -> None:
        from sayso_adapters.targets.performing import perform  # only a gate with targets needs it

        config = self._config()
        permit = await self._gate.run(attempts.begin_attempt, row)
        if permit is None:
            return
        if self._config() is not config:
            result = attempts.AttemptResult(
                attempts.AttemptStatus.NOT_SENT, "The config was being reloaded."
            )
        else:
            target = config.target(target_name(permit.action))
            try:
                result = await perform(permit, target, self._secrets, config.network)
            except Exception as error:
                # Its text could hold a secret.
                log.error("the send of %s broke with %s", row.request_id, type(error).__name__)
                result = attempts.AttemptResult(
                    attempts.AttemptStatus.IN_DOUBT, "An unexpected error broke the send."
                )
        if result.status is not attempts.AttemptStatus.SENT:
            log.warning("%s did not confirm %s: %s", row.destination, row.request_id, result.detail)
        await retry_until_stored(lambda: self._gate.run(attempts.finish_attempt, row, result))
