"""Which commits a git command shows. With any option that is not listed here, it may be all."""

import re

from sayso_gate.shell import Words

_VERB = re.compile(r"git (?:(?:-P|--no-pager|--no-optional-locks|-[Cc] \S+) )*(diff|show|log) ")
_FORMAT = re.compile(
    r"-[puwbR]|-U\d*|--(?:patch|stat|oneline|graph|decorate|no-color|color|unified|word-diff|check"
    r"|format|pretty|date|abbrev-commit|no-ext-diff|ignore-[a-z-]+|function-context|exit-code"
    r"|diff-filter|cached|staged)(?:=.*)?"
)
_COUNT = re.compile(r"(?:-n?|--max-count=)([1-9]\d{0,5})")
_OPERAND = re.compile(r"[\w.@^][\w./@{}^~!+-]*")


def shown_by(words: Words) -> dict[str, object]:
    found = _VERB.match(" ".join(words) + " ")
    if not found or found[0].split() != list(words[: (start := len(found[0].split()))]):
        return {}
    rest = words[start : words.index("--") if "--" in words else None]
    operands, most = [], 0
    for previous, word in zip(("", *rest), rest, strict=False):
        if count := _COUNT.fullmatch(f"-{word}" if previous == "-n" else word):
            most = int(count[1])
        elif _OPERAND.fullmatch(word):
            operands.append(word)
        elif word != "-n" and not _FORMAT.fullmatch(word):
            return {}
    is_filtered = any(word.startswith("--diff-filter") for word in rest)
    shows = "staged" if {"--cached", "--staged"} & set(rest) else found[1]
    if most and (is_filtered or shows != "log"):
        return {}
    return {"shows": shows, "operands": operands, "most": most}
