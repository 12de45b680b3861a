"""Keeps secrets out of the names that an agent gives its session, its project and its subagent."""

from hashlib import sha256

from sayso_gate.cards.masking import masked

_MOST_REMEMBERED = 1024
_LONGEST_REMEMBERED = 256
_plain_names: set[str] = set()


def masked_name(claimed: str) -> str:
    """Every call of a session repeats its names, so those with no secret are remembered."""
    if claimed in _plain_names:
        return claimed
    name = masked(claimed)
    if name == claimed and len(name) <= _LONGEST_REMEMBERED:
        if len(_plain_names) >= _MOST_REMEMBERED:
            _plain_names.clear()
        _plain_names.add(name)
    return name


def session_name(claimed: str) -> str:
    """Records are found by it, so it cannot be erased later, and two must not become the same."""
    if masked_name(claimed) == claimed:
        return claimed
    return f"masked-{sha256(claimed.encode(errors='replace')).hexdigest()[:12]}"
