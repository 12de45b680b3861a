"""Hides what is recognisably a secret, and never the shell syntax around it."""

import re

MASK = "[masked]"

_LABEL = r"(?i:token|secret|passw(?:or)?d|passphrase|(?:api|access|private)[_-]?key|credential)"
_WORD = r"""[^\s;&|'"`$()<>]+"""
_QUOTED = r"""(?:[^\n;&|'"`()<>]{1,200}(?=["']))"""
_VALUE = rf"""(?:["']({_QUOTED})|["']?((?i:bearer\ |basic\ )?{_WORD}))"""
# In each pattern, the last group to match is the secret.
_SECRETS = re.compile(
    "|".join(
        [
            rf"""{_LABEL}\w{{0,20}}["']?\ ?[=:]\ ?{_VALUE}""",
            rf"--{_LABEL}\ {_VALUE}",
            rf"(?i:bearer|authorization\W{{1,4}}basic)\ ({_WORD})",
            r"""://[^\s/:@]{0,100}:([^\s/@;&|'"`$()<>]{1,200})@""",
            r"\b((?:gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_live_|xox[abprs]-|tk_|sayso_|AIza|eyJ)"
            r"[\w.-]{16,})",
            r"\b((?:AKIA|ASIA)[A-Z0-9]{16})",
            # Whole lines of base64, then a short last one if the key's end follows it.
            r"-----BEGIN[ A-Z]{0,20} PRIVATE KEY-----\s+((?:[\w+/=]{40,}+\r?\n?)++"
            r"(?:[\w+/=]++(?=\s*-----END))?)",
        ]
    )
)
_SECRET_NAME = re.compile(rf"{_LABEL}(?i:s|_\w{{0,20}})?$|^(?i:authorization)$")


def masked(text: str) -> str:
    return _SECRETS.sub(_mask, text)


def names_a_secret(key: str) -> bool:
    return bool(_SECRET_NAME.search(key[-100:]))


def _mask(found: re.Match[str]) -> str:
    start, stop = found.span(found.lastindex or 0)
    return found.string[found.start() : start] + MASK + found.string[stop : found.end()]
