"""Reads a command roughly, for a card's warnings and its related denials. No rule rests on this."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile, islice

import regex

from sayso_gate.detection.file_names import is_credential
from sayso_gate.shell import KEYWORDS, LONGEST, Words

DELETES = "Deletes files."
CREDENTIAL = "Names a credential file."

_TOKEN = re.compile(r"""(?P<end>[;&|()`\n])|(?:'[^']*+'?|"(?:[^"\\]|\\.)*+"?|[^\s;&|()`'"])++""")
_QUOTES = str.maketrans("", "", "'\"\\")
_AS_ROOT = {"sudo", "doas", "pkexec", "su"}
_WRAPPERS = {
    *_AS_ROOT,
    *KEYWORDS,
    *("env", "nohup", "nice", "timeout", "xargs", "exec", "command", "npx", "{", "!"),
}
_SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "eval", "ssh"}
_DEEPEST = 3  # shells inside shells
_MOST_COMMANDS = 100
_MOST_WORDS = 200
# The word after one of these says what is done.
HAS_VERBS = re.compile(
    r"git|gh|make|just|p?npm|yarn|bun|deno|uv|pip3?|poetry|cargo|go|docker|podman|kubectl|helm"
    r"|terraform|systemctl|apt(-get)?|brew|aws|gcloud|az|python[\d.]*|node|(ba|da|z)?sh"
)
_ONLY_LOOKS = {
    *("cd", "pwd", "echo", "printf", "true", "sleep"),
    *("ls", "cat", "head", "tail", "grep", "rg", "wc", "sort"),
}
_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}\p{Bidi_Class=AN}]")
_DELETING = re.compile(r"(rm|rmdir|unlink|shred|git (rm|clean))( |$)|find .* -(delete|exec rm)\b")
_FORCING = re.compile(r" (-[a-z]{0,9}f[a-z]{0,9}|--force\S*|--mirror|\+\S+)( |$)")
_DROPPING = re.compile(r" (-d|--delete|:\S+)( |$)")
_DISCARDING = re.compile(
    r"git (reset.* --hard|checkout.* (--|\.|-f)( |$)|restore (?!--staged)|stash (drop|clear)"
    r"|branch.* -D)"
)


def commands_in(line: str, depth: int = 0) -> Iterator[Words]:
    words: list[str] = []
    for token in _TOKEN.finditer(f"{line[:LONGEST]}\n"):
        if not token["end"]:
            words.append(token[0])
        elif words:
            yield from commands_of(words, depth)
            words = []


def commands_of(words: Sequence[str], depth: int = 0) -> Iterator[Words]:
    """The command itself, less what only wraps it, and those that it hands to a shell."""
    given = [word[:LONGEST] for word in words[:_MOST_WORDS]]
    rest = list(dropwhile(_only_wraps, given))
    if _AS_ROOT.intersection(map(posixpath.basename, given[: len(given) - len(rest)])):
        yield ("sudo",)
    if not rest:
        return
    program, *arguments = (word.translate(_QUOTES) for word in rest)
    program = posixpath.basename(program)
    if program == "git":
        while arguments and arguments[0].startswith("-"):
            del arguments[: 2 if arguments[0] in ("-C", "-c") else 1]
    scripts = [word for word in rest[1:] if program in _SHELLS and " " in word]
    if not scripts or depth == _DEEPEST:
        yield program, *arguments
        return
    for script in scripts[:_DEEPEST]:
        yield from commands_in(script[1:-1] if script[0] in "'\"" else script, depth + 1)


def _only_wraps(word: str) -> bool:
    return posixpath.basename(word) in _WRAPPERS or bool(re.match(r"-|\d+[smh]?$|\w+=", word))


def warnings_about(commands: Iterable[Words]) -> Iterator[str]:
    previous = ""
    for words in islice(commands, _MOST_COMMANDS):
        line = " ".join(words)[:LONGEST]
        if words == ("sudo",):
            yield "Runs as root or another user."
            continue
        if _DELETING.match(line):
            yield DELETES
        if words[:2] == ("git", "push") and _FORCING.search(line):
            yield "A forced push."
        if words[:2] == ("git", "push") and _DROPPING.search(line):
            yield "Deletes a remote branch."
        if _DISCARDING.match(line):
            yield "Discards work."
        if previous in ("curl", "wget") and words[0] in _SHELLS - {"ssh"}:
            yield "Runs a download."
        if any(is_credential(word.lstrip("<>@")) for word in words[1:] if " " not in word):
            yield CREDENTIAL
        if _RIGHT_TO_LEFT.search(line):
            yield "Right-to-left text may show its words out of order."
        previous = words[0]


def topics_of(commands: Iterable[Words], cwd: str) -> set[str]:
    """What is done, such as `git push`, and each path that it may be done to."""
    commands = [words for words in islice(commands, _MOST_COMMANDS) if words != ("sudo",)]
    acting = [words for words in commands if words[0] not in _ONLY_LOOKS]
    found = set()
    for program, *arguments in acting or [words for words in commands if words[0] != "cd"]:
        operands = [w for w in arguments if w and w != "run" and not re.match(r"-|\d*[<>]|\d+$", w)]
        verb = operands.pop(0) if operands and HAS_VERBS.fullmatch(program) else ""
        found.add(f"run {program} {verb}")
        found |= {posixpath.normpath(posixpath.join(cwd, word)) for word in operands}
    return found - {cwd, "/dev/null"}
