"""The words that a request can be found by: those that its card shows, and never a secret."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any

import regex
from msgspec.structs import replace

from sayso_gate.action import Params
from sayso_gate.characters import DOTLESS_I
from sayso_gate.detection.eraser import ERASED
from sayso_gate.erasing import Copies, without_secrets
from sayso_gate.kinds import kind_of
from sayso_gate.kinds.command_rules import PLAIN_VARIABLES
from sayso_gate.records import Request

MOST_WORDS = 50_000  # different ones, of one request
_REASON_LENGTH = 10_000  # so that a reason cannot crowd out the action

_ASCII_WORD = re.compile(r"[a-z0-9]+")
_UNSPACED = r"\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = r"[\p{Letter}\p{Mark}\p{Number}]"
_WORD = regex.compile(rf"(?V1)([{_LETTER}&&[{_UNSPACED}]]+)|([{_LETTER}--[{_UNSPACED}]]+|\p{{So}})")
# Capitals often go without their accents, and what cannot be seen cannot be typed.
_IGNORED = regex.compile(r"[\u0300-\u036f\p{Default_Ignorable_Code_Point}]+")
_FIELD_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")


def words_in(text: str) -> list[str]:
    """Each once, without case or accents.

    A script that has no spaces gives each of its letters, and each pair of neighbours.
    """
    if text.isascii():
        return list(dict.fromkeys(_ASCII_WORD.findall(text.lower())))
    folded = unicodedata.normalize("NFKD", text).casefold().replace(DOTLESS_I, "i")
    words: dict[str, None] = {}
    for run, word in _WORD.findall(unicodedata.normalize("NFC", _IGNORED.sub("", folded))):
        words.update(dict.fromkeys([word] if word else [*run, *map(str.__add__, run, run[1:])]))
    return list(words)


def words_of(request: Request, *, may_hold_secrets: bool) -> list[str]:
    """As it will read once its secrets are erased. This takes a while for a large request."""
    if may_hold_secrets or request.checked_version is None:
        unchecked = replace(request, checked_version=request.version - 1)
        request = without_secrets(Copies(unchecked, [])).request
    decision = request.decision
    shown = [
        *(request.requester, request.action.name, request.project, request.subagent),
        *request.approvals,
        *((decision.by, decision.note) if decision else ()),
        request.reason[:_REASON_LENGTH],
        _less_routine(kind_of(request.action).shown_params(request)),
    ]
    return words_in("\n".join(_values(shown)).replace(ERASED, " "))[:MOST_WORDS]


def _less_routine(params: Params) -> Params:
    """Every command has these variables, so `bin` or `usr` would find them all."""
    match params:
        case {"argv": _, "env": dict(env)}:
            named = [pair for pair in env.items() if pair[0] not in PLAIN_VARIABLES]
            return params | {"env": named}
    return params


def _values(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, child in value.items():
            if not _FIELD_NAME.fullmatch(key):  # such as a path or an address
                yield key
            yield from _values(child)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _values(item)
    elif value is not None and not isinstance(value, bool):
        yield str(value)
