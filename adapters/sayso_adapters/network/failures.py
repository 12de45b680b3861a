"""Tells a call that never left from one that may have arrived."""

import aiohttp

from sayso.tls import TlsFailure

NAME_THE_CA = "set the target's ca_file to the CA that signed it"


def never_connected(error: Exception) -> bool:
    return isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError)


class CallFailed(Exception):
    """A call to a provider failed. It may have taken effect, unless it `never_left`."""

    def __init__(
        self,
        why: str,
        status: int | None = None,
        *,
        never_left: bool = False,
        tls: TlsFailure | None = None,
    ) -> None:
        super().__init__(why)
        self.status = status
        self.never_left = never_left
        self.tls = tls
