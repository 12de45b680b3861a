"""Hears the presses on one approver's reply topic."""

from collections import deque
from collections.abc import Awaitable, Callable

from sayso_adapters.ntfy.errors import translated
from sayso_adapters.ntfy.wire import Ntfy
from sayso_gate.core import Gate
from sayso_gate.housekeeping import store_value
from sayso_gate.records import StoredValue


class NtfyReplies:
    def __init__(
        self,
        gate: Gate,
        ntfy: Ntfy,
        topic: str,
        on_message: Callable[[str], Awaitable[bool]],  # answers whether it was a press
        on_change: Callable[[], None],
    ) -> None:
        self._gate, self._ntfy, self._topic = gate, ntfy, topic
        self._on_message, self._on_change = on_message, on_change
        self._cursor = f"ntfy cursor {topic}"
        self._heard: deque[str] = deque(maxlen=100)  # ntfy repeats what lands as we connect
        self._problem: str | None = None

    @property
    def problem(self) -> str | None:
        return self._problem

    @problem.setter
    def problem(self, problem: str | None) -> None:
        self._problem = problem
        self._on_change()

    async def listen(self) -> None:
        cursor = await self._gate.store.state.get(StoredValue, self._cursor)
        with translated(self._gate):
            async with self._ntfy.subscribe(self._topic, cursor.value if cursor else "all") as new:
                self.problem = None
                async for message in new:
                    # Only a press moves the cursor: noise costs no write, and cannot plant an
                    # uncached id, which would make the server replay old presses.
                    if message["id"] not in self._heard and await self._on_message(
                        message["message"]
                    ):
                        await self._gate.run(store_value, self._cursor, message["id"])
                        self._heard.append(message["id"])
