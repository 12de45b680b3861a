"""Hides what is recognisably a secret, and never a command, a path or an address."""

from sayso_gate.detection.patterns import NOWHERE, Context, replaced, secrets_in

MASK = "[masked]"


def masked(text: str, context: Context = NOWHERE) -> str:
    return replaced(text, secrets_in(text, context), MASK)
