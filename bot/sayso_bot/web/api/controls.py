"""The calls about the caller and the gate as a whole."""

from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct

from sayso_bot.home.host import TRIAL_NOTICE
from sayso_bot.web.api.call import Call, Endpoint, reply
from sayso_bot.web.api.models import CapabilityView, Freezes, Scope, Whoami
from sayso_gate import auth
from sayso_gate.approval import freezing
from sayso_gate.permission import ADMIN
from sayso_gate.records import EVERYONE


class BudgetView(Struct, kw_only=True):
    agent: str
    rule: str
    covers: Annotated[str, Meta(description="The rule's action and commands.")]
    sum: Annotated[str | None, Meta(description="The param that is added up. Null for a count.")]
    at_most: float
    per_seconds: float
    left: float
    text: Annotated[str, Meta(description="What is left, in words.")]


class BudgetList(Struct, kw_only=True):
    items: list[BudgetView]


async def whoami(call: Call) -> web.Response:
    """Who you are, what you hold, and what enforces it."""
    caller, permissions, trial = call.caller, call.service.gate.rules.permissions, call.is_trial
    capabilities = [
        CapabilityView(name=name, enforcement=permissions.enforcement(caller, name, trial=trial))
        for name in sorted(caller.capabilities)
        if permissions.holds(caller, name)
    ]
    return reply(
        Whoami(
            name=caller.name,
            kind=caller.kind,
            roles=caller.roles,
            capabilities=capabilities,
            may_approve=auth.may_approve(call.service.gate.rules, caller),
            trial=trial,
            notice=TRIAL_NOTICE if trial else None,
        )
    )


async def list_budgets(call: Call) -> web.Response:
    """What is left of your budgets or, for an approver, of every agent's."""
    items = [
        BudgetView(
            agent=each.agent,
            rule=each.rule,
            covers=each.covers,
            sum=each.budget.sum,
            at_most=float(each.budget.at_most),
            per_seconds=each.budget.per.total_seconds(),
            left=float(each.left),
            text=each.text,
        )
        for each in await call.view.budgets()
    ]
    return reply(BudgetList(items=items))


async def freeze(call: Call) -> web.Response:
    """Deny all that is pending or new, and void unspent tokens. For any approver."""
    agent = await _agent(call)
    await freezing.freeze_all(call.service.gate, call.caller, EVERYONE if agent is None else agent)
    return await _freezes(call)


async def thaw(call: Call) -> web.Response:
    """End the freeze on one agent, or every freeze. Needs cap-admin."""
    await call.act(freezing.thaw, await _agent(call))
    return await _freezes(call)


async def metrics(call: Call) -> web.Response:
    """Metrics in Prometheus's text format. Needs cap-admin."""
    call.service.gate.rules.permissions.require(call.caller, ADMIN)
    text = await call.service.metrics.text()
    return web.Response(body=text, headers={"Content-Type": "text/plain; version=0.0.4"})


async def _agent(call: Call) -> str | None:
    return (await call.body(Scope)).agent or call.query(Scope).agent


async def _freezes(call: Call) -> web.Response:
    return reply(Freezes(frozen=sorted(record.scope for record in await call.view.freezes())))


ENDPOINTS = [
    Endpoint("GET", "/metrics", metrics, None),
    Endpoint("GET", "/v1/whoami", whoami, Whoami),
    Endpoint("GET", "/v1/budgets", list_budgets, BudgetList),
    # The emergency stop is never rate-limited.
    Endpoint("POST", "/v1/freeze", freeze, Freezes, Scope, counted=False),
    Endpoint("DELETE", "/v1/freeze", thaw, Freezes, query=Scope),
]
