"""The one way to change state: run a rule, commit its change, and only then answer."""

from __future__ import annotations  # or each call would evaluate those of its inner functions

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Concatenate, Protocol

from sayso_gate.auth import refreshed
from sayso_gate.errors import Refusal
from sayso_gate.history import History
from sayso_gate.principal import Principal
from sayso_gate.rule import P, Rule, T
from sayso_gate.rulebook import Rulebook
from sayso_gate.sessions.history import SessionHistory
from sayso_gate.state import Change, State
from sayso_gate.transaction import Transaction

Work = Callable[[State, datetime], Awaitable[tuple[Change, T]]]


class Store(Protocol):
    @property
    def state(self) -> State:
        """Reads what is committed."""

    @property
    def history(self) -> History: ...

    @property
    def sessions(self) -> SessionHistory: ...

    def now(self) -> datetime: ...

    async def commit(self, work: Work[T]) -> T:
        """Runs `work` with no other writer in between, and returns once its change is on disk."""


@dataclass(slots=True)
class Gate:
    store: Store
    rules: Rulebook  # replaced whole at a reload
    server_key: bytes = field(repr=False)

    def read_only(self) -> Transaction:
        """For a rule that only reads. Whatever it changes is thrown away."""
        return Transaction(self.store.state, self.rules, self.store.now())

    async def act(
        self,
        rule: Rule[P, T],
        caller: Principal,
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Runs a rule for a caller. A refusal is audited, and raised once that is on disk.

        What the rule changed before it refused is kept: a late press still ends its request.
        """

        async def audited(tx: Transaction) -> T | Refusal:
            try:
                return await rule.function(tx, refreshed(tx.rules, caller), *args, **kwargs)
            except Refusal as refusal:
                tx.log("refused", caller.name, tx.about, call=rule.audit_name, code=refusal.code)
                return refusal

        result = await self.run(audited)
        if isinstance(result, Refusal):
            raise result
        return result

    async def run(
        self,
        rule: Callable[Concatenate[Transaction, P], Awaitable[T]],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Runs a rule for the gate itself or its operator. If it raises, nothing changes."""

        async def work(state: State, now: datetime) -> tuple[Change, T]:
            tx = Transaction(state, self.rules, now)
            return tx.change, await rule(tx, *args, **kwargs)

        return await self.store.commit(work)
