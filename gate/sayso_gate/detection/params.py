"""Says where each value stands among the params, since that can show it to be a secret."""

from collections.abc import Iterator, Sequence
from typing import Any

from sayso_gate.detection.names import LONGEST_NAME, Label, label_of
from sayso_gate.detection.patterns import NOWHERE, Context
from sayso_gate.detection.values import is_secret

_PROGRAM_WORDS = 3  # as in `sudo docker login`


def entries(parent: dict[str, Any], around: Context) -> Iterator[tuple[str, Any, Context]]:
    for key, value in parent.items():
        name = key
        if key == "value" and isinstance(given := parent.get("name", parent.get("key")), str):
            name = given
        elif label_of(around.name) and not label_of(key):
            name = f"{around.name[-LONGEST_NAME:]}.{key}"
        yield key, value, Context(name)


def items(parent: Sequence[Any], around: Context = NOWHERE) -> Iterator[tuple[Any, Context]]:
    # A list with a secret's name could as well hold a command's words, or a table's rows.
    holds_secrets = label_of(around.name) and all(
        isinstance(item, str) and is_secret(item, Label.MAYBE) for item in parent[:_PROGRAM_WORDS]
    )
    before = ""
    for position, item in enumerate(parent):
        word = item if isinstance(item, str) else ""
        if word.startswith("-") or before.startswith("-"):
            words = [*parent[: min(position, _PROGRAM_WORDS)], before]
            command = " ".join(each[-LONGEST_NAME:] for each in words if isinstance(each, str))
            yield item, Context(command=command)
        else:
            yield item, around if holds_secrets else NOWHERE
        before = word
