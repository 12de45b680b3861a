"""Splits a shell line into plain commands, or says that it is anything more than that.

The grammar accepts much that it misreads, so nothing counts as plain unless it is listed here.
"""

import re
import shlex
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from sayso_gate.shell import KEYWORDS, LONGEST, Words

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

MOST_COMMANDS = 100

_SEQUENCES = {"program", "list", "pipeline", "redirected_statement"}
_SEPARATORS = {"&&", "||", ";", "|"}
_HARMLESS_REDIRECT = re.compile(r"2>&1|(?:[12&]?>>?|<) ?/dev/null")
# Bare text that the shell takes as it is. A glob cannot lead, or a file's name could be an option.
_BARE = r"[\w@%+=:,./^-]"
_QUOTED = r"""'[^']*'|"(?:[^"$`\\!]|\\[^$`\n!])*\""""
_WORD = re.compile(rf"(?:(?:\w|\./)(?:{_BARE}|[*?]|(?<=\w)~)*+|(?:{_BARE}|{_QUOTED})++)")
_PROGRAM = re.compile(r"[\w./+-]+", re.ASCII)
# The parser's time and memory grow with the square of a line that it has to repair, so it is given
# only what has the outline of a few plain commands.
_NAME = rf"(?!(?:{'|'.join(KEYWORDS)})(?![\w./+-]))[\w./+-]++(?![^\s;&|<>])"
_PIECE = rf"(?:{_HARMLESS_REDIRECT.pattern})(?![^\s;&|<>])|{_BARE}|[*?~ \t]|{_QUOTED}"
_COMMAND = rf"{_NAME}(?:{_PIECE})*+"
_JOIN = r"(?:&&|\|\||[;|\n])\s*+"
_OUTLINE = re.compile(rf"\s*+{_COMMAND}(?:{_JOIN}{_COMMAND}){{0,{MOST_COMMANDS - 1}}}+[;\n]?\s*+")


class _NotPlain(Exception):
    pass


@lru_cache(maxsize=64)  # one ask is ruled on more than once
def plain_commands(line: str) -> tuple[Words, ...] | None:
    if len(line) > LONGEST or not line.replace("\n", "").replace("\t", "").isprintable():
        return None
    if not _OUTLINE.fullmatch(line) or len(_HARMLESS_REDIRECT.findall(line)) > 3 * MOST_COMMANDS:
        return None
    source = line.encode()
    root = _parser().parse(source).root_node
    try:
        # What the grammar passes over as blank, such as a backslash before a newline, must be so.
        between = bytearray(source)
        commands = tuple(_commands(root, between))
    except (_NotPlain, RecursionError):
        return None
    is_plain = not root.has_error and not between.strip()
    return commands if is_plain and commands else None


@cache
def _parser() -> "Parser":
    import tree_sitter  # only a config with command rules pays for these
    import tree_sitter_bash

    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))


def _commands(node: "Node", source: bytearray) -> Iterator[Words]:
    if node.type in _SEQUENCES:
        for child in node.children:
            yield from _commands(child, source)
    elif node.type == "command":
        yield _words(node, source)
    elif (node.type not in _SEPARATORS and node.type != "file_redirect") or (
        not _HARMLESS_REDIRECT.fullmatch(text := _take(node, source)) and text not in _SEPARATORS
    ):
        raise _NotPlain


def _words(command: "Node", source: bytearray) -> Words:
    whole = (command.text or b"").decode()
    texts = [_take(child, source) for child in command.children]
    is_plain = (
        command.children[0].type == "command_name"
        and _PROGRAM.fullmatch(texts[0])
        and all(_WORD.fullmatch(text) for text in texts)
        and whole.count("\n") == sum(text.count("\n") for text in texts)
    )
    # A second opinion on where the words begin and end.
    if not is_plain or len(words := shlex.split(whole)) != len(texts):
        raise _NotPlain
    return tuple(words)


def _take(node: "Node", source: bytearray) -> str:
    """The node's text, which is blanked in the source to show that it has been accounted for."""
    source[node.start_byte : node.end_byte] = b" " * (node.end_byte - node.start_byte)
    return (node.text or b"").decode()
