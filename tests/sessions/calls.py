"""The calls about sessions, as the tests make them."""

from tests.support.world import BASE

WITH_OPS = BASE.replace("[roles]", '[roles]\nops = ["cap-ops"]')
FOR_OPS = """
[principals.ops]
kind = "human"
roles = ["approver", "ops"]
[actions."payroll.*"]
approvers = "cap-ops"
"""
ALLOWED = """
[[policies]]
action = "tool.*"
then = "allow"
"""


async def sessions(caller, **query):
    return (await caller.call("GET", "/v1/sessions", params=query))["items"]


async def session_named(caller, name, agent="builder"):
    [found] = await sessions(caller, session=name, agent=agent)
    return found


async def stop(caller, session):
    return await caller.call("POST", f"/v1/sessions/{session['id']}/stop")


async def say(agent, session, state):
    return await agent.call("POST", "/v1/sessions/state", {"session": session, "state": state})


async def use_tool(agent, tool, session="night", **arguments):
    """As a hook does, under a policy that allows it."""
    params = {"input": arguments, "cwd": "/home/ana/shop"}
    asked = await agent.ask(f"tool.{tool}", params, session=session, project="/home/ana/shop")
    assert (await agent.redeem(asked)).status == 200
    return asked
