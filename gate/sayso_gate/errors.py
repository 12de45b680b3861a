"""The one way in which the gate says no to a call."""

from typing import Literal

Code = Literal[
    "invalid",
    "malformed",
    "too_large",
    "too_slow",
    "bad_host",
    "bad_origin",
    "unauthenticated",
    "forbidden",
    "consent_required",
    "self_approval",
    "session_stopped",
    "not_found",
    "request_ended",
    "request_changed",
    "confirmation_required",
    "idempotency_conflict",
    "missing_idempotency_key",
    "not_approved",
    "not_redeemed",
    "outcome_conflict",
    "rate_limited",
    "too_many_pending",
    "too_many_cards",
    "token_invalid",
    "token_spent",
    "token_expired",
    "scope_mismatch",
]


class Refusal(Exception):
    """A call that was turned down. The caller and the audit log get the same code."""

    def __init__(self, code: Code, detail: str, retry_after: float | None = None) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.retry_after = retry_after


def no_such_request() -> Refusal:
    return Refusal("not_found", "There is no such request, or it is not yours to see.")
