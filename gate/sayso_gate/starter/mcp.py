"""What an MCP tool does, as far as its name and the names of its arguments tell."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from sayso_gate.action import Params
from sayso_gate.programs.unknown import parts_of

# As Claude Code and Codex, Gemini, Cursor and opencode write it. Only the first marks its server.
_NAME = re.compile(r"mcp__(?P<server>.+?)__(?P<tool>.+)|(?:mcp_|MCP:|(?=[\w-]+_))(?P<whole>.+)")
# These servers start a browser of their own, in which the user is not signed in.
_TEST_BROWSER = re.compile(r"playwright|puppeteer|chrome[-_]?devtools", re.IGNORECASE)
_DRIVING = {"click", "hover", "drag", "type", "fill", "press", "select", "dialog", "tabs", "close"}
_DRIVING |= {"resize", "new", "scroll", "mouse", "emulate", "trace", "forward"}
_READING = {
    *("get", "list", "read", "search", "find", "fetch", "view", "show", "describe", "lookup"),
    *("docs", "documentation", "overview", "status", "info", "diagnostics", "snapshot"),
    *("screenshot", "navigate", "wait", "messages", "requests", "think", "sequentialthinking"),
    *("library", "inspect", "count", "diff", "logs", "history", "instructions"),
}
_EDITING = {"edit", "replace", "insert", "write", "create"}
_ACTING = {
    *_EDITING,
    *("update", "delete", "remove", "set", "add", "send", "post", "put", "push", "merge", "run"),
    *("exec", "execute", "eval", "evaluate", "install", "upload", "move", "rename", "mark"),
    *("close", "cancel", "approve", "submit", "publish", "deploy", "reset", "clear", "drop"),
    *("apply", "patch", "save", "sync", "reply", "archive", "assign", "change", "modify", "start"),
    *("stop", "restart", "kill", "purge", "download", "forward", "share", "revert", "toggle"),
    *("destroy", "revoke", "upsert", "append", "enable", "disable", "rerun", "dismiss", "manage"),
    *("erase", "wipe", "truncate", "discard", "restore", "rollback", "terminate", "invoke", "pay"),
    *("buy", "sell", "notify", "reopen", "reject", "accept", "attach", "duplicate", "prune", "rm"),
    *("uninstall", "upgrade", "unpublish", "unassign", "clean", "flush", "trash", "mutate"),
}
# These name a thing beside a word that reads, as in `read_email`. Alone, they name an act.
_MAY_ACT = {
    *("comment", "message", "email", "mail", "sms", "tweet", "invite", "order", "book", "charge"),
    *("refund", "transfer", "payment", "trade", "purchase", "commit", "checkout", "rebase", "fork"),
    *("clone", "pull", "release", "trigger", "dispatch", "transition", "schedule", "request"),
    *("resolve", "complete", "link", "copy", "import", "export", "store", "register", "grant"),
    *("react", "star", "follow", "subscribe", "vote", "call", "new", "make", "migrate", "scale"),
    *("bash", "shell", "terminal", "command", "repl", "js", "javascript", "python", "script"),
    *("click", "type", "fill", "press", "input", "computer", "mutation", "respond", "confirm"),
    *("pause", "lock", "block", "ban", "sign", "turn", "place", "promote", "provision", "use"),
}
# For a name that runs its words together, such as `sendmail`.
_ACTING_STARTS = tuple(word for word in _ACTING if len(word) > 3)
_NEVER = {
    *("secret", "secrets", "token", "tokens", "credential", "credentials", "password", "key"),
    *("keys", "env", "vault", "cookies", "cookie", "sql", "and", "or", "then", "login", "auth"),
    "authenticate",
}
_CODE_FIELDS = {"code", "script", "command", "cmd", "function", "expression", "sql", "statement"}
# With one of these, a tool whose name says nothing is taken to send something.
_SENDING_FIELDS = {"to", "recipient", "recipients", "amount", "message", "content", "text", "title"}
_SENDING_FIELDS |= {"prompt", "comment", "data", "payload", "value", "values"}
# One tool may stand for many, of which one of these picks one.
_CHOOSING_FIELDS = ("method", "action", "operation", "tool", "tool_name", "toolName")
_FILE_FIELDS = ("relative_path", "file_path", "filePath", "pathInProject")
_REMOTE_FIELDS = ("repo", "owner", "branch", "project_id", "bucket", "host", "url", "message")
_QUERY = re.compile(
    r"(?im)(?:^|[;()/]) *+"
    r"(?:select|insert|update|delete|drop|alter|create|truncate|grant|merge|mutation)[\s{(]"
)
_WRITING_QUERY = re.compile(
    r"(?i)\b(?:(?:delete\s+from|insert\s+into|(?:drop|alter|truncate)\s+table)\b|update\s+\S+\s+set\s)"
)
_DEEPEST = 4


class Does(Enum):
    READS = auto()
    DRIVES = auto()  # a test browser
    EDITS = auto()  # the files that it names
    UNTOLD = auto()
    ACTS = auto()


class McpCall(NamedTuple):
    server: str  # empty if the host does not mark where its name ends
    choice: str  # which of the things that the tool stands for
    does: Does
    files: list[str]
    addresses: list[str]

    @classmethod
    def of(cls, tool: str, arguments: Params) -> "McpCall | None":
        if not (named := _NAME.fullmatch(tool)):
            return None
        words = parts_of(named["tool"] or named["whole"])
        choosing = (*_CHOOSING_FIELDS, "name") if "tool" in words else _CHOOSING_FIELDS
        choice = " ".join(str(arguments[each])[:100] for each in choosing if each in arguments)
        if choice and words[-2:] == ["call", "tool"]:
            words = []
        fields = list(_fields(arguments))
        files = [value for name, value in fields if value and _names_a_file(name, value)]
        is_browser = bool(_TEST_BROWSER.search(named["server"] or tool))
        does = _does(words, parts_of(choice), fields, is_browser=is_browser, has_files=bool(files))
        if not re.fullmatch(r"[\w .:/-]*", choice):  # it would be part of an offer's words
            does = Does.ACTS
        addresses = [value for name, value in fields if name in ("url", "urls") and value]
        return cls(named["server"] or "", choice, does, files, addresses)


def _does(
    name: list[str],
    choice: list[str],
    fields: list[tuple[str, str]],
    *,
    is_browser: bool,
    has_files: bool,
) -> Does:
    words, given = {*name, *choice}, {field for field, _ in fields}
    acts = _acts(name) | _acts(choice)
    has_code = given & _CODE_FIELDS or any("script" in parts_of(field) for field in given)
    if has_code or any(_WRITING_QUERY.search(text[:10_000]) for f, text in fields if f == "query"):
        return Does.ACTS
    # A browser writes to the file that it is given. A server may heed a `path` that is not checked.
    is_unchecked = any(f in ("path", "paths") and text and text[0] != "/" for f, text in fields)
    if has_files and (is_browser or (acts and is_unchecked)):
        return Does.ACTS
    if is_browser and words & _DRIVING and acts <= _DRIVING and words & _NEVER <= {"key"}:
        return Does.DRIVES
    if words & _NEVER:
        return Does.ACTS
    if has_files and acts and acts <= _EDITING and given.isdisjoint(_REMOTE_FIELDS):
        return Does.EDITS
    if acts or "body" in given:
        return Does.ACTS
    if _READING.intersection(choice or name):
        return Does.READS
    may_act = words & _MAY_ACT or any(word.startswith(_ACTING_STARTS) for word in words)
    sends = given & _SENDING_FIELDS or any(_QUERY.search(text[:10_000]) for _, text in fields)
    return Does.ACTS if may_act or sends else Does.UNTOLD


def _acts(words: list[str]) -> set[str]:
    """After `get` or `list`, a word that acts is a noun, as in `get_workflow_run`."""
    is_noun = words[:1] in (["get"], ["list"])
    return set() if is_noun else _ACTING.intersection(words)


def _names_a_file(field: str, value: str) -> bool:
    return value.startswith("/") if field in ("path", "paths") else field in _FILE_FIELDS


def _fields(value: object, name: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    """Each argument's name and text, with those of the arguments inside it."""
    yield name, value if isinstance(value, str) else ""
    if isinstance(value, dict) and depth < _DEEPEST:
        for inner, each in value.items():
            yield from _fields(each, inner, depth + 1)
    elif isinstance(value, list) and depth < _DEEPEST:
        for each in value:
            yield from _fields(each, name, depth + 1)
