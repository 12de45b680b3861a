"""Reads the part of the shell's grammar on which bash and zsh agree, and refuses the rest.

It makes one pass and never guesses. tree-sitter, which splits lines for the operator's rules, takes
quadratic time on some lines, and passes over commands in here-documents and in `${…}`.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from sayso_gate.programs.syntax import (
    Branches,
    Chain,
    Loop,
    Node,
    Output,
    Pipeline,
    Redirect,
    Simple,
    Subshell,
    Text,
    Unreadable,
    Variable,
    Word,
)
from sayso_gate.shell import KEYWORDS

T = TypeVar("T")

DEEPEST = 16
MOST_PARTS = 10_000  # commands, and pieces of words

_ENDS = r"(?![^\s;&|()<>])"
_BLANKS = re.compile(r"(?:[ \t]|\\\n)*+(?:#[^\n]*+)?")
_CLOSER = re.compile(rf"\)|\Z|;;|(?:then|elif|else|fi|do|done|esac|\}}){_ENDS}")
_OPENER = re.compile(rf"\((?!\()|(?:if|for|while|until|case|\{{|!){_ENDS}")
_KEYWORD = re.compile(rf"(?:{'|'.join(word for word in KEYWORDS if word != 'time')}){_ENDS}")
_NAME = r"[A-Za-z_][A-Za-z0-9_]*+"
ASSIGNMENT = re.compile(rf"({_NAME})=")
_LOOP_HEAD = re.compile(rf"({_NAME})[ \t]++in{_ENDS}")
_IN = re.compile(rf"in{_ENDS}")
_CASE_PATTERNS = re.compile(r"""(?!esac\b)(?:[\w*?.,:/@+=| -]|'[^'\n]*+'|"[^"$`\\\n]*+")++\)""")
# Shells differ on what a backslash, a comment or a here-document does between backticks.
_BACKTICKS = re.compile(r"`([^`\\\n#<]*+)`")
_DUPLICATE = re.compile(rf"[12]?>&[12-]{_ENDS}")
# In zsh, `>!` forces a write and `<1-9>` is a glob.
_REDIRECT = re.compile(r"(?:&(?=>)|[0-9])?(<<<|<<-?|>>|>\|?|<(?![0-9]*-))(?![(&!<>|])")
_DELIMITER = re.compile(rf"""(?:'([\w .-]+)'|"([\w .-]+)"|\\(\w+)|(\w+)){_ENDS}""")
_BARE = re.compile(r"""[^\s;&|()<>'"`$\\\x00-\x1f\x7f]++""")
_SINGLE_QUOTED = re.compile(r"'([^']*+)'")
_C_QUOTED = re.compile(r"\$'((?:[^'\\]|\\[ntr\\])*+)'")
_C_ESCAPES = {"\\n": "\n", "\\t": "\t", "\\r": "\r", "\\\\": "\\"}
_ESCAPED = re.compile(r"\\([^\n])")
_IN_QUOTES = re.compile(r'([^"`$\\]++)|\\([$`"\\])|(\\(?!\n))|\\\n')
_IN_DOCUMENT = re.compile(r"([^`$\\]++)|\\([$`\\])|(\\(?!\n))")
# zsh takes a `[` after a name for a subscript, which can run commands, and `:h` for a modifier.
_VARIABLE = re.compile(rf"\$({_NAME}|[?$!0-9])(?!\[|\\\n)(?=(:[A-Za-z&])?)")
_BRACED = re.compile(
    rf"\$\{{({_NAME})(\[[0-9]\]|:[0-9]+(?::[0-9]+)?|(?::?[-+]|[#%/])[\w ./*:,@%#+=-]*+)?\}}"
)
_LONE_DOLLAR = re.compile(r"""\$(?=[\s/|.,:;)\]%]|\\[^\n]|\Z)""")
_PLAIN_BRACKETS = re.compile(r"""(?<!\\)\([^()'"`\\\n]*+\)""")
_ERRORS_TOO = Redirect(">&", (Text("/dev/stdout", is_quoted=True),))


def parse(line: str) -> Node:
    if "\0" in line:
        raise Unreadable
    reader = _Reader(line)
    node = reader.commands()
    if reader.position < len(line) or reader.document:
        raise Unreadable
    return node


class _Reader:
    def __init__(self, source: str) -> None:
        self.source = source
        self.position = 0
        self.document: tuple[int, int] | None = None  # the span of a here-document still to pass
        self._depth = 0
        self._parts = 0
        self._cases = 0
        self._documents: list[str] = []

    def commands(self) -> Node:
        self._depth += 1
        if self._depth > DEEPEST:
            raise Unreadable
        links = []
        self._skip_lines()
        while not self._sees(_CLOSER):
            node = self._alternatives()
            if self._takes("&"):
                node = Subshell(node)
            elif not (self._sees(_CLOSER) or self._takes(";") or self._is_at("\n")):
                raise Unreadable
            links.append((";", node))
            self._skip_lines()
        self._depth -= 1
        return links[0][1] if len(links) == 1 else Chain(tuple(links))

    def _alternatives(self) -> Node:
        links = [(";", self._pipeline())]
        while operator := self._takes("&&") or self._takes("||"):
            self._skip_lines()
            links.append((operator, self._pipeline()))
        return links[0][1] if len(links) == 1 else Chain(tuple(links))

    def _pipeline(self) -> Node:
        is_negated = bool(self._sees(_OPENER) and self._takes("!"))
        parts = [self._command()]
        while not self._is_at("||") and (pipe := self._takes("|&") or self._takes("|")):
            if pipe == "|&" and isinstance(last := parts[-1], Simple):
                parts[-1] = replace(last, redirects=(*last.redirects, _ERRORS_TOO))
            self._skip_lines()
            parts.append(self._command())
        node = parts[0] if len(parts) == 1 else Pipeline(tuple(parts))
        return Branches((node,)) if is_negated else node

    def _command(self) -> Node:
        self._count()
        self._skip_blanks()
        if not (opener := self._match(_OPENER)):
            return self._simple()
        node = self._compound(opener[0])
        redirects: list[Redirect] = []
        while self._redirect(redirects):
            pass
        if not redirects:
            return node
        return Chain(((";", Simple((), (), tuple(redirects))), (";", node)))

    def _compound(self, opener: str) -> Node:
        match opener:
            case "(":
                return Subshell(self._until(")"))
            case "{":
                return self._until("}")
            case "if":
                parts = [self._until("then"), self.commands()]
                while self._takes("elif"):
                    parts += [self._until("then"), self.commands()]
                if self._takes("else"):
                    parts.append(self.commands())
                self._expect("fi")
                return Branches(tuple(parts))
            case "while" | "until":
                return Loop(Branches((self._until("do"), self._until("done"))))
            case "for":
                return self._for()
            case "case":
                return self._case()
        raise Unreadable

    def _case(self) -> Node:
        """Its subject is given to `echo`, for the sake of what expanding that does."""
        self._cases += 1
        subject = self._next_word()
        self._skip_blanks()
        if not self._match(_IN):
            raise Unreadable
        parts: list[Node] = [Simple(((Text("echo", is_quoted=False),), subject))]
        self._skip_lines()
        while self._match(_CASE_PATTERNS):
            parts.append(self.commands())
            if not self._takes(";;"):
                break
            self._skip_lines()
        self._expect("esac")
        return Branches(tuple(parts))

    def _for(self) -> Node:
        self._skip_blanks()
        if not (head := self._match(_LOOP_HEAD)):
            raise Unreadable
        values = []
        while word := self._next_word():
            values.append(word)
        self._takes(";")
        self._skip_lines()
        if not self._sees(_CLOSER):
            raise Unreadable
        self._expect("do")
        return Loop(self._until("done"), head[1], tuple(values))

    def _simple(self) -> Simple:
        if self._sees(_KEYWORD):
            raise Unreadable
        words: list[Word] = []
        assignments = []
        redirects: list[Redirect] = []
        while True:
            if self._redirect(redirects):
                continue
            if not words and (assigned := self._match(ASSIGNMENT)):
                assignments.append((assigned[1], self._word()))
            elif word := self._word():
                words.append(word)
            elif words or assignments or any(each.operator == ">" for each in redirects):
                return Simple(tuple(words), tuple(assignments), tuple(redirects))
            else:
                raise Unreadable

    def _redirect(self, found: list[Redirect]) -> bool:
        self._skip_blanks()
        if duplicate := self._match(_DUPLICATE):
            found += [_ERRORS_TOO] * (duplicate[0] == "2>&1")
            return True
        if not (redirect := self._match(_REDIRECT)):
            return False
        if re.match(r"0>|[1-9]<", redirect[0]):  # it turns the input or an output around
            raise Unreadable
        operator = redirect[1].rstrip("|")
        if operator in ("<<", "<<-"):
            found.append(Redirect("<<", self._here_document(strips_tabs=operator == "<<-")))
        elif word := self._next_word():
            found.append(Redirect(operator[:2], word))
        else:
            raise Unreadable
        return True

    def _here_document(self, *, strips_tabs: bool) -> Word:
        """Its text starts on the next line, which `_skip_lines` must be the one to reach."""
        self._skip_blanks()
        delimiter = self._match(_DELIMITER)
        start = self.source.find("\n", self.position) + 1
        if not delimiter or not start or self.document:
            raise Unreadable
        name = re.escape(delimiter[delimiter.lastindex or 0])
        # Inside `$(…)`, bash also ends it at a line that starts with the name and holds a `)`.
        tabs = r"\t*+" * strips_tabs
        end = re.compile(rf"^{tabs}{name}(?:$|(.*\)))", re.MULTILINE).search(self.source, start)
        if not end or end[1]:
            raise Unreadable
        self.document = (start, min(end.end() + 1, len(self.source)))
        text = self.source[start : end.start()]
        self._documents.append(text)
        if not delimiter[4]:
            return (Text(text, is_quoted=True),)
        return tuple(self._inside(text, lambda inner: inner._quoted(_IN_DOCUMENT)))

    def _inside(self, text: str, read: Callable[["_Reader"], T]) -> T:
        inner = _Reader(text)
        inner._depth, inner._parts = self._depth, self._parts
        found = read(inner)
        self._parts = inner._parts
        if inner.position < len(text):
            raise Unreadable
        return found

    def _next_word(self) -> Word:
        self._skip_blanks()
        return self._word()

    def _word(self) -> Word:
        parts: list[Text | Variable | Output] = []
        while True:
            self._count()
            if found := self._match(_BARE):
                parts.append(Text(found[0], is_quoted=False))
            elif found := self._match(_SINGLE_QUOTED) or self._match(_ESCAPED):
                parts.append(Text(found[1], is_quoted=True))
            elif found := self._match(_C_QUOTED):
                parts.append(Text(re.sub(r"\\.", lambda m: _C_ESCAPES[m[0]], found[1]), True))
            elif self._advances('"'):
                parts += [Text("", is_quoted=True), *self._quoted(_IN_QUOTES)]
                if not self._advances('"'):
                    raise Unreadable
            elif not parts and self._advances("<("):
                parts.append(Output(self._substitution(False), is_quoted=True, is_pipe=True))
            elif part := self._expansion(is_quoted=False):
                parts.append(part)
            elif not self._advances("\\\n"):
                break
        # `10>f` and `{name}>f` name a descriptor, and `a(…)` is a function or a glob of zsh's.
        following = self.source[self.position : self.position + 1]
        if parts and following == "(":
            raise Unreadable
        if parts and following in ("<", ">") and _may_be_descriptor(parts):
            raise Unreadable
        return tuple(parts)

    def _quoted(self, text: re.Pattern[str]) -> list[Text | Variable | Output]:
        parts: list[Text | Variable | Output] = []
        while True:
            self._count()
            if found := self._match(text):
                parts.append(Text(found[found.lastindex] if found.lastindex else "", True))
            elif self.source.startswith(('$"', "$'"), self.position):
                self.position += 1
                parts.append(Text("$", is_quoted=True))
            elif part := self._expansion(is_quoted=True):
                parts.append(part)
            else:
                return parts

    def _expansion(self, *, is_quoted: bool) -> Text | Variable | Output | None:
        if found := self._match(_VARIABLE) or self._match(_BRACED):
            return Variable(found[1], is_quoted, is_altered=bool(found[2]))
        if found := self._match(_BACKTICKS):
            return Output(self._inside(found[1], _Reader.commands), is_quoted)
        if self._match(_LONE_DOLLAR):
            return Text("$", is_quoted=True)
        if not self.source.startswith("$((", self.position) and self._advances("$("):
            return Output(self._substitution(is_quoted), is_quoted)
        return None

    def _substitution(self, is_quoted: bool) -> Node:
        waiting, self.document = self.document, None
        before = len(self._documents)
        cases = self._cases
        node = self._until(")")
        if self.document or self._cases > cases:  # macOS's bash ends it at a pattern's `)`
            raise Unreadable
        self.document = waiting
        if documents := "".join(self._documents[before:]):
            self._check_for_old_bash(documents, is_quoted)
        return node

    def _check_for_old_bash(self, documents: str, is_quoted: bool) -> None:
        """macOS's bash finds the end of `$(…)` by its brackets, even those in a here-document."""
        self._count(MOST_PARTS // 20)  # each check reads the rest of the line
        rest = self.source[self.position :] if re.search(r"""['"`(]""", documents) else ""
        _, bracket, after = _PLAIN_BRACKETS.sub("", documents).partition(")")
        if bracket and (not is_quoted or re.search(r'[$`"]', after)):
            raise Unreadable
        if re.search(r"\)[^)]*?(?:\$[({\[]|`)", _PLAIN_BRACKETS.sub("(", rest)):
            raise Unreadable

    def _until(self, closer: str) -> Node:
        node = self.commands()
        self._expect(closer)
        return node

    def _expect(self, closer: str) -> None:
        found = self._match(_CLOSER)
        if not found or found[0] != closer:
            raise Unreadable

    def _skip_lines(self) -> None:
        while self._takes("\n"):
            if self.document:
                start, end = self.document
                if start != self.position:
                    raise Unreadable
                self.position, self.document = end, None

    def _skip_blanks(self) -> None:
        self._match(_BLANKS)

    def _sees(self, pattern: re.Pattern[str]) -> bool:
        self._skip_blanks()
        return bool(pattern.match(self.source, self.position))

    def _is_at(self, text: str) -> bool:
        self._skip_blanks()
        return self.source.startswith(text, self.position)

    def _takes(self, text: str) -> str:
        self._skip_blanks()
        return text if self._advances(text) else ""

    def _advances(self, text: str) -> bool:
        is_there = self.source.startswith(text, self.position)
        self.position += len(text) * is_there
        return is_there

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.source, self.position):
            self.position = found.end()
        return found

    def _count(self, parts: int = 1) -> None:
        self._parts += parts
        if self._parts > MOST_PARTS:
            raise Unreadable


def _may_be_descriptor(parts: list[Text | Variable | Output]) -> bool:
    bare = [part.text for part in parts if isinstance(part, Text) and not part.is_quoted]
    return len(bare) == len(parts) and bool(re.fullmatch(r"[0-9]+|\{.*\}", "".join(bare)))
