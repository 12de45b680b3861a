"""Recognises the text that a patch or a shell line puts in a credential file."""

from collections.abc import Iterator

import regex

from sayso_gate.detection.file_names import LONGEST_PATH, is_credential
from sayso_gate.detection.patterns import Span

_WORD = r"""[^\s;&|<>()"']++"""
_WORDS = regex.compile(r"""[^\s;&|<>()"'=]++""")
_DESTINATION = regex.compile(
    rf"""(?:>\|?|\btee(?:\ -\S{{1,9}}){{0,3}}\ |\bof=|/dev/stdin\ )\ {{0,9}}"""
    rf"""(?|"([^"\n]{{1,500}}+)"(?!/)|'([^'\n]{{1,500}}+)'|(?:"[^"\n]{{1,500}}+")?({_WORD}))"""
)
_PATCHED = regex.compile(
    r"^(?:\*\*\*\ (?:Add|Update)\ File:|---|\+\+\+)\ (?P<path>[^\n\t]*+)[^\n]*+"
    r"(?:\n(?:\*\*\*\ Move\ to:|\+\+\+)\ (?P<path>[^\n\t]*+)[^\n]*+)?"
    r"\n(?P<text>(?s:.*?))(?=\n(?:[^-+\ @\\\r\n]|---\ |\+\+\+\ )|\Z)",
    regex.MULTILINE,
)
_HEREDOC = regex.compile(
    r"""<<(?<!<<<)(?<=(?P<before>[^\n]{0,500}+)<<)-?\ {0,9}["'\\]?(?P<end>[\w.-]{1,100}+)"""
    r"(?P<after>[^\n]{0,500}+)\n(?P<text>(?s:.*?))(?:\n\t*+(?P=end)(?![\w.=-])|\Z)"
)
_PRINTED = regex.compile(
    r"""(?:\b(?:echo|printf)\ |<<<)(?P<text>(?:"(?:[^"\\]++|\\.){0,999}+"?|'[^']*+'?"""
    r"""|[^\n;&|<>"']++){1,999}+)(?P<after>(?:[>|][^\n;&]{0,500}+)?)"""
)
# Commands in brackets, whose output goes to one place.
_GROUP = regex.compile(
    r"(?:^|[\s;&])(?:\{\s|\()(?P<body>[^(){}]*+)[)}](?P<after>\ ?[>|][^\n;&]{0,500}+)"
)
_EDITED = regex.compile(
    r"""\bsed\ -i\S{0,9}+\ (?:(?:-\w|'')\ ){0,3}(?P<text>'[^'\n]*+'|"[^"\n]*+")"""
    r"(?P<after>[^\n;&|]{0,500}+)"
)
_COMPUTED = regex.compile(r"\$\(|`")
_HAS_A_VALUE = regex.compile(r"""=["']?\w""")
_TAKES_A_SECRET = regex.compile(
    r"--(?:password-stdin|with-token|passphrase-fd)|\b(?:chpasswd|passwd|sudo\ -S|secrets?\ set)\b"
)
_NO_SETTING = regex.compile(r"^(?!(?:export\ )?[A-Z][A-Z0-9_]*+=|\#|\r?$)", regex.MULTILINE)


def is_secret_input(argv: list[object], text: str) -> bool:
    """Whether a command's stdin is a credential file's text, or a password."""
    command = " ".join(map(str, argv))[:LONGEST_PATH]
    is_env_file = "=" in text and not _NO_SETTING.search(text)
    names_a_file = any(map(is_credential, _WORDS.findall(command)))
    return is_env_file or names_a_file or bool(_TAKES_A_SECRET.search(command))


def credential_text_in(text: str) -> Iterator[Span]:
    if "\n" in text and ("*** " in text or "+++ " in text):
        for found in _PATCHED.finditer(text):
            if any(map(is_credential, found.captures("path"))):
                yield found.span("text")
    if "sed -i" in text:
        for found in _EDITED.finditer(text):
            if any(map(is_credential, _WORDS.findall(found["after"]))):
                yield found.span("text")
    if "<<" in text:
        for found in _HEREDOC.finditer(text):
            if _receives_a_secret(f"{found['before']} {found['after']}"):
                yield found.span("text")
    if ">" in text or "|" in text or "<<<" in text:
        for group in _GROUP.finditer(text):
            if _receives_a_secret(group["after"]):
                for found in _PRINTED.finditer(text, *group.span("body")):
                    yield from _printed(found)
        for found in _PRINTED.finditer(text):
            before = text[max(found.start() - 200, 0) : found.start()] * found[0].startswith("<")
            if _receives_a_secret(before.rpartition("\n")[2] + found["after"]):
                yield from _printed(found)


def _printed(found: regex.Match[str]) -> Iterator[Span]:
    """The text up to its first command, which stays readable."""
    text, *commands = _COMPUTED.split(found["text"], 1)
    if not commands or _HAS_A_VALUE.search(text):
        yield found.start("text"), found.start("text") + len(text.rstrip().removesuffix(")"))


def _receives_a_secret(command: str) -> bool:
    paths = _DESTINATION.findall(command)
    return any(map(is_credential, paths)) or bool(_TAKES_A_SECRET.search(command))
