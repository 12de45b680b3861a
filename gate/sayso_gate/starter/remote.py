"""Tools that reach beyond the machine: the web, and MCP servers. Only their names are known."""

import re
from collections.abc import Iterator

from sayso_gate.action import Params
from sayso_gate.offer import Draft
from sayso_gate.starter import tools
from sayso_gate.starter.drafts import draft
from sayso_gate.starter.mcp import Does, McpCall
from sayso_gate.starter.verdict import Need

_URL = re.compile(r"[a-z][a-z0-9+.-]{1,20}://(\S*)", re.IGNORECASE)
_PLAIN_HOST = re.compile(r"([a-z0-9.-]{1,253}(?::\d{1,5})?)(?:[/?#]|$)", re.IGNORECASE)
_MOST_HOSTS = 5


def needs_of(tool: str, arguments: Params) -> Iterator[Need]:
    if tool in tools.WEB_SEARCHES:
        yield Need("It searches the web.", tool, (draft("search the web", "web search"),))
    elif tool in tools.FETCHES:
        yield from _fetches(tool, str(arguments.get("url") or arguments.get("prompt")))
    elif tool in tools.OFFERED:
        drafts = (draft(f"use the tool `{tool}`", "tool", tool),)
        yield Need("It uses a tool of the agent's own.", tool, drafts)
    elif (call := tools.mcp_call(tool, arguments)) and call.does is not Does.ACTS:
        if call.addresses:
            yield from _fetches(tool, " ".join(call.addresses))
        yield _of_mcp(tool, call)
    else:
        yield Need("The starter policy does not know what this tool does.", tool)


def _of_mcp(tool: str, call: McpCall) -> Need:
    use = f"use the tool `{tool}`" + f" for `{call.choice}`" * bool(call.choice)
    if call.does is Does.DRIVES:
        browser = call.server or tool
        may = f"look, click and type in the test browser `{browser}` (a click can submit a form)"
        return Need("It drives a browser.", tool, (draft(may, "browser", browser),))
    if call.does is Does.READS:
        drafts: tuple[Draft, ...] = (draft(use, "tool", tool, call.choice),)
        if call.server:
            each = f"each tool of the MCP server `{call.server}`"
            may = f"use {each} whose name says that it only reads"
            drafts += (draft(may, "mcp server", call.server),)
        return Need("It uses an MCP tool.", tool, drafts, wider=(("browser", call.server),))
    if call.does is Does.EDITS:
        may = f"{use} on the files that it may edit"
        return Need(
            "It edits with an MCP tool.", tool, (draft(may, "edit with", tool, call.choice),)
        )
    may = f"{use} (whose name does not say whether it changes anything)"
    return Need("It uses an MCP tool.", tool, (draft(may, "tool", tool, call.choice),))


def _fetches(tool: str, text: str) -> Iterator[Need]:
    urls = list(_URL.finditer(text))
    hosts = [url[0].lower().startswith("http") and _PLAIN_HOST.match(url[1]) for url in urls]
    if not (0 < len(hosts) <= _MOST_HOSTS and all(hosts)):
        yield Need("It fetches an address that sayso cannot read.", tool)
        return
    for host in dict.fromkeys(each[1].lower() for each in hosts if each):
        yield Need("It reads from the web.", host, (draft(f"fetch from `{host}`", "fetch", host),))
