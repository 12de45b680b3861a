"""What the gate knows of a webhook: no address and no secret."""

from dataclasses import dataclass

from sayso_gate.action import Purpose
from sayso_gate.pattern import Selector
from sayso_gate.records import Request


@dataclass(frozen=True, slots=True)
class Webhook:
    selector: Selector
    purposes: frozenset[Purpose]

    def is_told_of(self, request: Request) -> bool:
        return request.action.purpose in self.purposes and self.selector.selects(
            request.action.name, request.risk, request.requester
        )
