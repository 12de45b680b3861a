"""Tools that reach beyond the machine: the web, and MCP servers. Only their names are known."""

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
# These servers start a browser of their own, in which the user is not signed in.
_DRIVING = re.compile(
    r"mcp__((?:plugin_\w+_)?(?:playwright|puppeteer|chrome-devtools))__(?:browser_|puppeteer_)?"
    r"(?:click|hover|drag|type|fill|fill_form|press_key|select|select_option|handle_dialog|tabs"
    r"|close|resize|(?:new|select|close|resize)_page)"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_READING = {
    *("get", "list", "read", "search", "find", "fetch", "view", "show", "describe", "lookup"),
    *("docs", "documentation", "overview", "status", "info", "diagnostics", "snapshot"),
    *("screenshot", "navigate", "wait", "messages", "requests", "think", "sequentialthinking"),
    *("library", "inspect", "count", "diff", "logs", "history", "instructions"),
}
_ACTING = {
    *("create", "update", "delete", "remove", "write", "set", "add", "send", "post", "put"),
    *("push", "merge", "run", "exec", "execute", "eval", "evaluate", "install", "upload", "edit"),
    *("replace", "insert", "move", "rename", "mark", "close", "cancel", "approve", "submit"),
    *("publish", "deploy", "reset", "clear", "drop", "apply", "patch", "save", "sync", "reply"),
    *("archive", "assign", "change", "modify", "start", "stop", "restart", "kill", "purge"),
    *("download", "forward", "share", "revert", "toggle"),
}
# After `get` or `list`, a word that acts is a noun, as in `get_workflow_run`. These never pass.
_NEVER = {
    *("secret", "secrets", "token", "tokens", "credential", "credentials", "password", "key"),
    *("keys", "env", "vault", "cookies", "sql", "and", "or", "then"),
}
_CODE_FIELDS = {"code", "script", "command", "function", "expression", "sql", "body"}


def needs_of(tool: str, arguments: Params) -> Iterator[Need]:
    if tool in tools.WEB_SEARCHES:
        yield Need("It searches the web.", tool, (draft("search the web", "web search"),))
    elif tool in tools.FETCHES:
        yield from _fetches(tool, str(arguments.get("url") or arguments.get("prompt")))
    elif tool in tools.OFFERED:
        yield Need("It uses a tool of the agent's own.", tool, (_for_tool(tool),))
    elif (driving := _DRIVING.fullmatch(tool)) and _CODE_FIELDS.isdisjoint(arguments):
        if "url" in arguments:
            yield from _fetches(tool, str(arguments["url"]))
        may = f"click and type on the pages in the test browser `{driving[1]}`"
        yield Need("It drives a browser.", tool, (draft(may, "browser", driving[1]),))
    elif (named := _MCP.fullmatch(tool)) and _only_reads(named, arguments):
        if "url" in arguments:
            yield from _fetches(tool, str(arguments["url"]))
        drafts: tuple[Draft, ...] = (_for_tool(tool),)
        if server := named["server"]:
            may = f"use each tool of the MCP server `{server}` whose name says that it only reads"
            drafts += (draft(may, "mcp server", server),)
        yield Need("It uses an MCP tool.", tool, drafts)
    else:
        yield Need("The starter policy does not know what this tool does.", tool)


def _for_tool(tool: str) -> Draft:
    return draft(f"use the tool `{tool}`", "tool", tool)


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
    first, *rest = [word.lower() for word in _WORD.findall(name)] or [""]
    words = {first, *rest}
    acts = first not in ("get", "list") and not words.isdisjoint(_ACTING)
    method = str(arguments.get("method", "get")).lower()
    is_plain = method.startswith(("get", "list")) and _CODE_FIELDS.isdisjoint(arguments)
    return is_plain and bool(words & _READING) and words.isdisjoint(_NEVER) and not acts
