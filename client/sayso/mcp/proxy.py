"""`sayso mcp proxy`: another server's tools, each call of which needs an approval."""

import asyncio
import hashlib
import itertools
import os
import re
import shlex
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp.types import CallToolRequestParams, CallToolResult, ListToolsResult, PaginatedRequestParams

from sayso.errors import Invalid, SaysoError
from sayso.mcp.answers import refusal
from sayso.sdk import AsyncSayso

HEARTBEAT_SECONDS = 15
Context = ServerRequestContext[Any]


class ToolFailed(Exception):
    """Carries an error result out of the approved block, so that it is reported as a failure."""

    def __init__(self, result: CallToolResult) -> None:
        self.result = result


class Proxy:
    def __init__(self, gate: AsyncSayso, upstream: Client, name: str, ttl: int | None) -> None:
        self._gate, self._upstream, self._name, self._ttl = gate, upstream, name, ttl

    async def list_tools(self, _: Context, page: PaginatedRequestParams | None) -> ListToolsResult:
        return await self._upstream.list_tools(cursor=page.cursor if page else None)

    async def call_tool(self, context: Context, call: CallToolRequestParams) -> CallToolResult:
        # Annotations are the server's claims about itself, so no call is exempt.
        heartbeat = asyncio.create_task(_report_progress(context))
        try:
            async with self._gate.approved(
                f"mcp.{self._name}.{call.name}",
                call.arguments,
                reason=f"A call to the MCP server {self._name}",
                ttl_seconds=self._ttl,
                editable=True,
            ) as approval:
                result = await self._upstream.call_tool(call.name, approval.params)
                if result.is_error:
                    raise ToolFailed(result)
                return result
        except ToolFailed as failure:
            return failure.result
        except SaysoError as error:
            return refusal(error)
        finally:
            heartbeat.cancel()


async def _report_progress(context: Context) -> None:
    # Some hosts give up on a call that stays silent.
    with suppress(Exception):
        for beat in itertools.count(1):
            await context.session.report_progress(beat, None, "Waiting for approval or the tool")
            await asyncio.sleep(HEARTBEAT_SECONDS)


def default_name(command: Sequence[str]) -> str:
    """Tell servers apart by their command, since one could claim another's name."""
    program = re.sub(r"[^A-Za-z0-9_-]", "_", Path(command[0]).name)[:30]
    return f"{program}-{hashlib.sha256(os.fsencode(shlex.join(command))).hexdigest()[:8]}"


async def serve(gate: AsyncSayso, command: Sequence[str], name: str, ttl: int | None) -> None:
    env = {key: value for key, value in os.environ.items() if not key.startswith("SAYSO_")}
    child = StdioServerParameters(command=command[0], args=list(command[1:]), env=env)
    async with AsyncExitStack() as stack:
        try:
            upstream = await stack.enter_async_context(Client(child))
        except Exception as error:
            cause = getattr(error, "strerror", None) or "it did not answer as one"
            raise Invalid(
                "bad_server",
                f"Cannot start {command[0]} as an MCP server: {cause}. "
                "Check that the command after -- runs by itself and speaks MCP over stdio.",
            ) from None
        proxy = Proxy(gate, upstream, name, ttl)
        server = Server(name, on_list_tools=proxy.list_tools, on_call_tool=proxy.call_tool)
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())
