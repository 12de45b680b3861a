"""A rule that is run for a caller, and the name that the audit log knows it by."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Concatenate, Generic, ParamSpec, TypeVar

from sayso_gate.principal import Principal
from sayso_gate.transaction import Transaction

P = ParamSpec("P")
T = TypeVar("T")

RuleFunction = Callable[Concatenate[Transaction, Principal, P], Awaitable[T]]


@dataclass(frozen=True, slots=True)
class Rule(Generic[P, T]):
    audit_name: str
    function: RuleFunction[P, T]

    def __call__(
        self, tx: Transaction, caller: Principal, /, *args: P.args, **kwargs: P.kwargs
    ) -> Awaitable[T]:
        return self.function(tx, caller, *args, **kwargs)


def audited_as(name: str) -> Callable[[RuleFunction[P, T]], Rule[P, T]]:
    """Users search their logs for this name, so it stays when the function is renamed."""
    return lambda function: Rule(name, function)
