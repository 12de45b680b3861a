"""ntfy's failures, as the outbox and the listener understand them."""

from collections.abc import Iterator
from contextlib import contextmanager

from sayso_adapters.channels.base import Undelivered, failure_for
from sayso_adapters.channels.quota import seconds_to_reset
from sayso_adapters.channels.reconnecting import GiveUp
from sayso_adapters.ntfy.wire import BadToken, NtfyError, QuotaUsed, RateLimited
from sayso_gate.core import Gate


@contextmanager
def translated(gate: Gate) -> Iterator[None]:
    try:
        yield
    except BadToken as error:
        raise GiveUp(str(error)) from None
    except QuotaUsed as error:
        raise Undelivered(str(error), retry_after=seconds_to_reset(gate.store.now())) from None
    except RateLimited as error:
        raise Undelivered(str(error), retry_after=error.seconds) from None
    except NtfyError as error:
        raise failure_for(error.status, str(error)) from None
