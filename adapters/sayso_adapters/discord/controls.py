"""`/sayso login`, `grants`, `freeze` and `thaw`, and the budgets in `/sayso status`."""

from sayso_adapters.channels.base import ChannelContext
from sayso_adapters.discord import layout
from sayso_adapters.discord.buttons import Button, Verb
from sayso_adapters.discord.markup import MESSAGE_LIMIT, excerpt, fenced, relative, size
from sayso_adapters.discord.wire.rest import Json
from sayso_config.links import sign_in_link
from sayso_gate.approval import freezing
from sayso_gate.cards.text import cut
from sayso_gate.principal import Principal
from sayso_gate.records import EVERYONE
from sayso_gate.view import View

_MOST_GRANTS = 25  # as many as a message has buttons
_MOST_BUDGETS = 5
_THE_REST = "\nThe inbox and `sayso grants` list the rest."


async def login(context: ChannelContext, person: Principal, *, signed: bool) -> str:
    server = context.config.server
    link = await sign_in_link(context.gate, server, person, "discord", unsigned=not signed)
    return f"This works once, for ten minutes: <{link}>"


async def list_grants(view: View) -> Json:
    grants = await view.grants()
    text, buttons = f"**Standing grants: {len(grants)}**", []
    for number, shown in enumerate(grants[:_MOST_GRANTS], 1):
        grant, card, _, why_paused = shown
        last = f", last {relative(grant.last_used_at)}" if grant.last_used_at else ""
        state = "paused, and ending" if why_paused else "ending"
        when = "with its session" if grant.session else relative(grant.until)
        entry = f"\n**{number}** `{grant.requester}`, {state} {when}. {shown.use}{last}.\n"
        entry += fenced(grant.offer) if grant.offer else excerpt(card.summary, 200)
        if size(text + entry + _THE_REST) > MESSAGE_LIMIT:
            break
        text += entry
        buttons.append(Button.on(card.request, Verb.REVOKE).drawn(f"Revoke {number}"))
    return layout.message(text + _THE_REST * (len(buttons) < len(grants)), buttons)


async def budgets(view: View) -> list[str]:
    """For `/sayso status`: those that are nearest to being spent."""
    found = sorted(await view.budgets(), key=lambda each: each.left / (each.budget.at_most or 1))
    lines = [f"{each.agent} · {cut(each.covers, 40)}: {each.text}" for each in found]
    shown = "\n".join(cut(line, 150) for line in lines[:_MOST_BUDGETS])
    rest = ["The inbox and `sayso budgets` list the rest."] * (len(lines) > _MOST_BUDGETS)
    return ["**Budgets**", fenced(shown), *rest] if lines else []


async def freeze(view: View, agent: str | None) -> str:
    await freezing.freeze_all(view.gate, view.reader, agent or EVERYONE)
    return await frozen(view)


async def thaw(view: View, agent: str | None) -> str:
    await view.gate.act(freezing.thaw, view.reader, agent)
    return await frozen(view)


async def frozen(view: View) -> str:
    lines = [
        f"{'The gate' if each.scope == EVERYONE else f'`{each.scope}`'} is frozen, by `{each.by}`."
        for each in (await view.freezes())[: layout.MOST_LISTED]
    ]
    return "\n".join(lines) or "Nothing is frozen."
