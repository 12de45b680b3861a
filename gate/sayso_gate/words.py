"""The words that a request can be found by: those that its card shows, and never a secret."""

import re
import unicodedata

import regex
from msgspec.structs import replace

from sayso_gate.cards.masking import MASK, masked
from sayso_gate.cards.text import ESCAPE_START
from sayso_gate.cards.writer import BodyWriter
from sayso_gate.characters import DOTLESS_I
from sayso_gate.detection.eraser import ERASED
from sayso_gate.erasing import Copies, without_secrets
from sayso_gate.kinds import kind_of
from sayso_gate.records import Request

MOST_WORDS = 50_000  # different ones, of one request
_REASON_LENGTH = 10_000  # so that a reason cannot crowd out the action

_ASCII_WORD = re.compile(r"[a-z0-9]+")
_UNSPACED = r"\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = r"[\p{Letter}\p{Mark}\p{Number}]"
_WORD = regex.compile(rf"(?V1)([{_LETTER}&&[{_UNSPACED}]]+)|([{_LETTER}--[{_UNSPACED}]]+|\p{{So}})")
# Capitals often go without their accents, and what cannot be seen cannot be typed.
_IGNORED = regex.compile(r"[\u0300-\u036f\p{Default_Ignorable_Code_Point}]+")
# Only the card's own labels can start a line of its body.
_FIELD_NAME = re.compile(r"^ *(?:[A-Za-z_][A-Za-z0-9_-]*|old_string → new_string):", re.MULTILINE)
_ESCAPE = re.compile(rf"{ESCAPE_START}U\+([0-9A-F]{{4,6}}).")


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
    written = [request.project, request.session, request.subagent, request.reason[:_REASON_LENGTH]]
    written += [decision.note for decision in request.decisions]
    parts = [request.requester, request.action.name, *request.approvals, *request.hosts_read]
    parts += [request.decision.by if request.decision else "", *map(masked, filter(None, written))]
    text = "\n".join(parts if request.erased else [*parts, _action_as_shown(request)])
    return words_in(text.replace(ERASED, " ").replace(MASK, " "))[:MOST_WORDS]


def _action_as_shown(request: Request) -> str:
    kind = kind_of(request.action)
    shown = kind.describe(
        replace(request.action, params=kind.shown_params(request)),
        BodyWriter(None, True, request.secrets_erased, request.project),
    )
    lines = [shown.verb, shown.folder, *shown.warnings, *shown.lines, *shown.remarks]
    text = _FIELD_NAME.sub("", "\n".join(lines))
    return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
