"""What can go wrong for a caller, and the exit code of each kind."""

from sayso.light_typing import Any

Json = dict[str, Any]


def note_of(request: Json) -> str | None:
    """What the approvers wrote."""
    note: str | None = request.get("note") or (request.get("decision") or {}).get("note")
    return note


class SaysoError(Exception):
    """A failure with a stable `code`, and a `detail` that names the cause and the fix."""

    exit_code: int

    def __init__(self, code: str, detail: str, problem: Json | None = None) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.problem = {"retryable": False, **(problem or {}), "code": code, "detail": detail}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.code, self.detail, self.problem)  # To cross a process pool.

    @property
    def request_id(self) -> str | None:
        return self.problem.get("id")

    @property
    def note(self) -> str | None:
        """What the approver wrote with their decision."""
        return note_of(self.problem)


class Invalid(SaysoError):
    """The caller's own input or settings are wrong."""

    exit_code = 2


class Unreachable(SaysoError):
    """No working gate answered, so nothing is known and nothing may run."""

    exit_code = 69


class NotSent(SaysoError):
    """A send was approved, and then failed, was blocked, or may or may not have arrived."""

    exit_code = 74


class Undecided(SaysoError):
    """Nobody said yes or no: the request expired, was cancelled or met a limit."""

    exit_code = 75


class Expired(Undecided):
    """The deadline passed with no answer."""


class Cancelled(Undecided):
    """The request was withdrawn before it was answered."""


class Refused(SaysoError):
    """The answer is no. Repeating the call will not change it."""

    exit_code = 77


class Denied(Refused):
    """A person or a policy said no."""


class CannotRun(SaysoError):
    """An approved command could not be started. The exit code is the one shells use."""

    exit_code = 126

    @classmethod
    def because(cls, program: str, error: OSError) -> "CannotRun":
        return cls(
            "cannot_run",
            f"{program} was approved but did not start: {error.strerror}. "
            "Check its #! line and line endings, then ask again.",
        )
