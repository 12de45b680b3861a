"""Checks on the text of a message, which several types of target share."""

import re

from sayso_gate.errors import Refusal

# French and Japanese use these spaces, and Persian and emoji these joiners. Cards mark them.
_IN_ORDINARY_WRITING = str.maketrans("", "", "\u00a0\u202f\u3000\u200c\u200d")


def within_limit(what: str, text: str, size: int, most: int) -> str:
    if not text.strip() or size > most:
        raise Refusal("invalid", f"params: {what} must not be empty, nor over {most:,}")
    return text


def one_line(what: str, text: str) -> str:
    is_printable = text.translate(_IN_ORDINARY_WRITING).isprintable()
    # Many servers decode `=?…?=` in a subject, so it would not arrive as it was shown.
    if not is_printable or re.search(r"=\?[^?]*\?[bq]\?", text, re.I) or len(text) > 500:
        raise Refusal("invalid", f"params: {what} must be one plain line of up to 500 characters")
    return text
