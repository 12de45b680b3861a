"""What an examination found."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Finding:
    """One line of `saysod doctor`. It has a fix if something is wrong."""

    subject: str
    detail: str
    fix: str | None = None
    is_warning: bool = False  # worth mending, though sayso can work without

    @property
    def is_failure(self) -> bool:
        return bool(self.fix) and not self.is_warning
