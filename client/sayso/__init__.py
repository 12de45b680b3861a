"""The client side of sayso. Only `mcp` imports anything beyond the standard library."""

# Every hook call imports this file, so it loads nothing, not even `typing`, until a name is used.
TYPE_CHECKING = False

__all__ = [
    "Answer",
    "Approval",
    "AsyncSayso",
    "Cancelled",
    "Denied",
    "Expired",
    "Invalid",
    "NotSent",
    "Refused",
    "Sayso",
    "SaysoError",
    "Undecided",
    "Unreachable",
]

if TYPE_CHECKING:
    from sayso.errors import (
        Cancelled,
        Denied,
        Expired,
        Invalid,
        NotSent,
        Refused,
        SaysoError,
        Undecided,
        Unreachable,
    )
    from sayso.sdk import Answer, Approval, AsyncSayso, Sayso
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'sayso' has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module("sayso.errors"), name, None) or getattr(
            import_module("sayso.sdk"), name
        )
