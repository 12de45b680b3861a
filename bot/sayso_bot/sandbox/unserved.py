"""While the service is down, a launcher that can open the home keeps its session there itself."""

from contextlib import AsyncExitStack, suppress

from sayso_adapters.store.engine import StoreError
from sayso_bot.home.emergency import open_in_emergency
from sayso_bot.home.folder import Home
from sayso_bot.home.opening import open_home
from sayso_config.errors import ConfigError
from sayso_gate import sandboxes
from sayso_gate.auth import THE_OPERATOR
from sayso_gate.core import Gate
from sayso_gate.launcher import Opened, Opening
from sayso_gate.sessions import tracking


class Unserved:
    def __init__(self, home: Home, gate: Gate | None, opening: Opening) -> None:
        self._home, self._gate, self._opening = home, gate, opening
        self._stack = AsyncExitStack()

    async def open_session(self) -> Opened:
        if self._gate is None:
            self._gate = (await self._stack.enter_async_context(open_home(self._home))).gate
        return (await self._gate.act(sandboxes.open_session, THE_OPERATOR, self._opening))[1]

    async def require_running(self) -> None:
        """Another replica can take a Stop while ours is down."""
        with suppress(StoreError, ConfigError):
            state = (await self._any_gate()).read_only()
            await tracking.require_running(state, self._opening.agent, self._opening.session)

    async def end_session(self) -> None:
        await (await self._any_gate()).run(sandboxes.end_session, self._opening.session)

    async def close(self) -> None:
        await self._stack.aclose()

    async def _any_gate(self) -> Gate:
        """The config may have been broken since the start. Nothing is printed over the agent."""
        if self._gate is None:
            opening = open_in_emergency(self._home, warn=lambda _: None)
            self._gate = (await self._stack.enter_async_context(opening)).gate
        return self._gate
