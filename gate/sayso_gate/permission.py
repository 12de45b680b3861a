"""May they act at all? A capability is held or it is not; names count for nothing."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, StrEnum

from sayso_gate.errors import Refusal
from sayso_gate.principal import Principal

APPROVE = "cap-approve"
LINK = "cap-link"
ELEVATE = "cap-elevate"
REDEEM = "cap-redeem"
ADMIN = "cap-admin"
NETWORK = "cap-network"
PRIVILEGED = frozenset({APPROVE, LINK, ELEVATE, REDEEM, ADMIN, NETWORK})

log = logging.getLogger(__name__)


class Outcome(Enum):
    ALLOW = "allow"
    DENY = "deny"
    CANNOT_DETERMINE = "cannot-determine"


class Enforcement(StrEnum):
    OS = "os-enforced"
    GATE = "gate-enforced"
    HOOK = "hook-enforced"


@dataclass(slots=True)
class Permissions:
    # Whether an OS user really holds a capability; raises OSError or LookupError if unsure.
    membership: Callable[[str, str], bool] | None = None
    # Look-ups that failed the last time they were tried. Health fails while there is one.
    undetermined: set[tuple[Principal, str]] = field(default_factory=set)

    def check(self, principal: Principal, capability: str) -> Outcome:
        if capability not in principal.capabilities:
            return Outcome.DENY
        if self.membership is None or principal.os_user is None:
            return Outcome.ALLOW
        try:
            is_member = self.membership(principal.os_user, capability)
        except (OSError, LookupError) as error:
            log.error("cannot tell whether %s holds %s: %s", principal.name, capability, error)
            self.undetermined.add((principal, capability))
            return Outcome.CANNOT_DETERMINE
        self.undetermined.discard((principal, capability))
        return Outcome.ALLOW if is_member else Outcome.DENY

    def holds(self, principal: Principal, capability: str) -> bool:
        return self.check(principal, capability) is Outcome.ALLOW

    def require(self, principal: Principal, capability: str) -> None:
        if not self.holds(principal, capability):
            raise Refusal("forbidden", f"This needs {capability}, which {principal.name} lacks.")

    def healthy(self) -> bool:
        """Tries each failed look-up again, so that health returns when the cause is gone."""
        outcomes = [self.check(*lookup) for lookup in list(self.undetermined)]
        return Outcome.CANNOT_DETERMINE not in outcomes

    def enforcement(self, principal: Principal, capability: str, *, trial: bool) -> Enforcement:
        """What really stops this principal without the capability."""
        if trial:
            # It can reach the gate's own files, so only its good behaviour stops it.
            return Enforcement.HOOK
        if capability in (APPROVE, LINK, REDEEM, ADMIN, ELEVATE):
            return Enforcement.GATE
        if capability == NETWORK:
            return Enforcement.OS if principal.confined else Enforcement.HOOK
        return Enforcement.OS if self.membership and principal.os_user else Enforcement.HOOK
