"""Tools that reach beyond the machine: the web, and MCP servers. Only reading is offered."""

import re
from collections.abc import Iterator

from sayso_gate.action import Params
from sayso_gate.offer import Draft
from sayso_gate.starter import tools
from sayso_gate.starter.drafts import draft
from sayso_gate.starter.verdict import Need

_URL = re.compile(r"[a-z][a-z0-9+.-]{1,20}://(\S*)", re.IGNORECASE)
_PLAIN_HOST = re.compile(r"([a-z0-9.-]{1,253}(?::\d{1,5})?)(?:[/?#]|$)", re.IGNORECASE)
_MOST_HOSTS = 5
_MCP = re.compile(r"mcp__(?P<server>.+?)__(?P<tool>.+)|mcp_[^_]+_(?P<second>.+)|MCP:(?P<third>.+)")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_READING = {
    *("get", "list", "read", "search", "find", "fetch", "view", "show", "describe", "lookup"),
    *("docs", "documentation", "overview", "status", "info", "diagnostics", "snapshot"),
    *("screenshot", "navigate", "wait", "messages", "requests", "think", "sequentialthinking"),
    "library",
}
_ACTING = {
    *("create", "update", "delete", "remove", "write", "set", "add", "send", "post", "put"),
    *("push", "merge", "run", "exec", "execute", "eval", "evaluate", "install", "upload", "edit"),
    *("replace", "insert", "move", "rename", "mark", "close", "cancel", "approve", "submit"),
    *("publish", "deploy", "reset", "clear", "drop", "apply", "patch", "save", "sync", "reply"),
    *("archive", "assign", "change", "modify", "start", "stop", "restart", "kill", "purge"),
    *("download", "forward", "share", "revert", "toggle", "sql", "and", "or"),
    *("secret", "secrets", "token", "tokens", "credential", "credentials", "password", "key"),
    *("keys", "env", "vault", "cookies"),
}
_CODE_FIELDS = {"code", "script", "command", "function", "expression", "sql", "body"}


def needs_of(tool: str, arguments: Params) -> Iterator[Need]:
    if tool in tools.WEB_SEARCHES:
        yield Need("It searches the web.", tool, (draft("search the web", "web search"),))
    elif tool in tools.FETCHES:
        yield from _fetches(tool, str(arguments.get("url") or arguments.get("prompt")))
    elif (named := _MCP.fullmatch(tool)) and _only_reads(named, arguments):
        if "url" in arguments:
            yield from _fetches(tool, str(arguments["url"]))
        drafts: tuple[Draft, ...] = (draft(f"use the tool `{tool}`", "mcp", tool),)
        if server := named["server"]:
            may = f"use each tool of the MCP server `{server}` whose name says that it only reads"
            drafts += (draft(may, "mcp server", server),)
        yield Need("It uses an MCP tool.", tool, drafts)
    else:
        yield Need("The starter policy does not know what this tool does.", tool)


def _fetches(tool: str, text: str) -> Iterator[Need]:
    urls = list(_URL.finditer(text))
    hosts = [url[0].lower().startswith("http") and _PLAIN_HOST.match(url[1]) for url in urls]
    if not (0 < len(hosts) <= _MOST_HOSTS and all(hosts)):
        yield Need("It fetches an address that sayso cannot read.", tool)
        return
    for host in dict.fromkeys(each[1].lower() for each in hosts if each):
        yield Need("It reads from the web.", host, (draft(f"fetch from `{host}`", "fetch", host),))


def _only_reads(named: re.Match[str], arguments: Params) -> bool:
    """By its name, which is all that a hook is told."""
    name = named["tool"] or named["second"] or named["third"]
    words = {word.lower() for word in _WORD.findall(name)}
    method = str(arguments.get("method", "get")).lower()
    is_plain = method.startswith(("get", "list")) and _CODE_FIELDS.isdisjoint(arguments)
    return is_plain and bool(words & _READING) and words.isdisjoint(_ACTING)
