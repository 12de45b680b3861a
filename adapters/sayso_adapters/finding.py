"""What an examination found."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Finding:
    """One line of `saysod doctor`. It is a failure if it has a fix."""

    subject: str
    detail: str
    fix: str | None = None
