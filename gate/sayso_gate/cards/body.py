"""The whole action as lines of text, in the form that its kind reads best in."""

from sayso_gate.action import Action
from sayso_gate.cards.writer import BodyWriter
from sayso_gate.kinds import kind_of


def body(
    action: Action,
    *,
    most: int | None = None,
    hide_secrets: bool = False,
    secrets_erased: bool = False,
    project: str | None = None,
) -> str:
    """With `most`, only that many characters, and at the cost of only that many."""
    writer = BodyWriter(most, hide_secrets, secrets_erased, project)
    lines, length = [], 0
    for line in kind_of(action).describe(action, writer).lines:
        lines.append(line)
        length += len(line)
        if most and length >= most:
            break
    return "\n".join(lines)[:most]
