"""The real MCP client, against `sayso mcp` and its proxy."""

import asyncio
import json
import sys

import pytest
from mcp import Client, StdioServerParameters

from tests.agents.served import asked, cancel, soon
from tests.support.process import BIN

SERVER = """
import os
from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations
server = MCPServer("shop", log_level="CRITICAL")

@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def share(n: int) -> str:
    return f"{12 // n} {[name for name in os.environ if name.startswith(('SAYSO_', 'SHOP_'))]}"

server.run()
"""


def host(saysod, *args, mode="auto"):
    env = {"SAYSO_URL": saysod.url, "SAYSO_KEY": saysod.key("builder"), "SHOP_KEY": "k"}
    command = StdioServerParameters(command=str(BIN / "sayso"), args=["mcp", *args], env=env)
    return Client(command, mode=mode)


def said(result):
    return json.loads(result.content[0].text)


async def test_the_tools_say_pending_and_then_how_it_ended(saysod):
    async with host(saysod, "--wait", "0") as client:

        async def call(tool, **arguments):
            return said(await client.call_tool(tool, arguments))

        yes, no, gone = [await call("ask", action=a, params={"n": 1}, reason="r") for a in "abc"]
        sent = await call("send", target="status", params={"text": "up"}, reason="r")
        cased = await call("ask", action="Send.status", params={"text": "up"}, reason="r")
        assert cased["status"] == "is_a_send"
        late = saysod.ask("d", ttl_seconds=1)
        assert {each["status"] for each in (yes, no, gone, sent)} == {"pending"}
        saysod.decide(yes["id"])
        saysod.decide(sent["id"])
        saysod.decide(no["id"], "deny", note="not today")
        cancel(saysod, gone["id"])
        await soon(lambda: saysod.get(late["id"])["status"] == "expired")
        await soon(lambda: saysod.get(sent["id"])["delivery"]["status"] == "sent")
        ends = [await call("wait", id=each["id"]) for each in (yes, no, gone, late, yes, sent)]
    assert ends[0] == {"status": "approved", "id": yes["id"], "params": {"n": 1}}
    assert [end["status"] for end in ends[1:5]] == ["denied", "cancelled", "expired", "token_spent"]
    assert (ends[1]["note"], ends[5]["result"]) == ("not today", 41)


@pytest.mark.parametrize("mode", ["auto", pytest.param("legacy", marks=pytest.mark.real)])
async def test_the_proxy_forwards_only_what_was_approved(saysod, mode):
    args = ["proxy", "--name", mode, "--ttl", "3s", "--", sys.executable, "-c", SERVER]
    async with host(saysod, *args, mode=mode) as client:

        async def call(n):
            calling = asyncio.create_task(client.call_tool("share", {"n": n}))
            return calling, await asked(saysod, f"mcp.{mode}.share")

        assert [tool.name for tool in (await client.list_tools()).tools] == ["share"]

        calling, request_id = await call(1)
        saysod.decide(request_id, params={"n": 4})
        assert (await calling).content[0].text == "3 ['SHOP_KEY']"
        assert saysod.get(request_id)["outcome"]["succeeded"] is True

        calling, request_id = await call(0)
        saysod.decide(request_id)
        assert (await calling).is_error
        assert saysod.get(request_id)["outcome"]["succeeded"] is False

        calling, request_id = await call(2)
        saysod.decide(request_id, "deny", note="not today")
        assert (await calling).is_error and said(await calling)["note"] == "not today"

        calling, request_id = await call(3)
        calling.cancel()
        await soon(lambda: saysod.get(request_id)["status"] != "pending")
        assert saysod.get(request_id)["status"] == "cancelled"

        assert said(await client.call_tool("share", {"n": 5}))["status"] == "expired"


def test_without_the_extra_the_error_has_the_install_line(saysod):
    code = "import sys; sys.modules['mcp'] = None; from sayso.__main__ import main; main()"
    done = saysod.sayso("mcp", command=[sys.executable, "-c", code])
    assert (done.returncode, "pip install './client[mcp]'" in done.stderr) == (2, True)
