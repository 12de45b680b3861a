"""What a provider has taken cannot be taken back, so its record waits for the store."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from itertools import count

from sayso_adapters.store.engine import DamagedRow, OutOfDate, StoreError

PAUSE = 0.25

log = logging.getLogger(__name__)


async def retry_until_stored(write: Callable[[], Awaitable[None]]) -> None:
    """Giving up would post a card again, or leave a send that arrived as unknown."""
    for tries in count():
        try:
            await write()
            return
        except (DamagedRow, OutOfDate):
            raise  # waiting mends neither
        except StoreError as error:
            if not tries:
                log.error("what became of a message cannot be recorded yet: %s", error)
        await asyncio.sleep(PAUSE)
