"""The MCP verbs. Their libraries are optional and slow to load, so they are imported on use."""

import re
from importlib.util import find_spec

from sayso import profile
from sayso.cli import options
from sayso.cli.console import Console
from sayso.cli.parsing import UsageError, argument, command, option
from sayso.errors import Invalid


@command(
    option(
        "--wait",
        "seconds",
        type=options.number(0, 60),
        default="20",
        metavar="SECONDS",
        help='How long a tool waits before it answers "pending". Default: 20.',
    ),
    verbs={"proxy": "mcp"},
)
def mcp(console: Console, seconds: int) -> None:
    """Offer ask, wait and send as MCP tools, over stdio."""
    _require_extra()
    from sayso.mcp import lifetime, tools
    from sayso.sdk.asking import connect

    client = connect(profile.load(console.profile_name))
    lifetime.run(tools.build(client, seconds).run_stdio_async())


def _name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,60}", text):
        raise UsageError("use up to 60 letters, digits, _ and -.")
    return text


@command(
    option("--name", type=_name, metavar="NAME", help="Calls become the action mcp.NAME.TOOL."),
    option("--ttl", type=options.duration, metavar="TIME", help="Expire sooner: 90s, 15m, 2h."),
    argument("server", multiple=True, metavar="-- SERVER"),
    options_first=True,
)
def proxy(console: Console, name: str | None, ttl: int | None, server: tuple[str, ...]) -> None:
    """Run another MCP server, and ask before each of its tool calls."""
    _require_extra()
    from sayso.mcp import lifetime
    from sayso.mcp.proxy import default_name, serve
    from sayso.sdk import AsyncSayso

    gate = AsyncSayso(profile=console.profile_name)
    lifetime.run(serve(gate, server, name or default_name(server), ttl))


def _require_extra() -> None:
    if not (find_spec("mcp") and find_spec("mcp.server.mcpserver")):
        raise Invalid(
            "missing_extra",
            "This needs version 2 of the `mcp` package. In your copy of sayso, run: "
            "pip install './client[mcp]' (or '.[mcp]' where the gate is installed too)",
        )
