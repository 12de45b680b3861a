"""`/sayso tell`, which is open to anyone, and `/sayso triage`."""

from sayso_adapters.discord.interaction import Option
from sayso_adapters.discord.markup import MESSAGE_LIMIT, excerpt, fenced, size
from sayso_gate.cards.text import block, visible
from sayso_gate.core import Gate
from sayso_gate.errors import Refusal
from sayso_gate.link import inbound
from sayso_gate.principal import Principal
from sayso_gate.records import TRIAGE


async def tell(gate: Gate, person: Principal, options: list[Option]) -> str:
    given = {option.name: option.value for option in options}
    agent, text = given.get("agent", "").strip(), given.get("text", "")
    message = await gate.act(inbound.tell, person, agent, text, "discord")
    if message.box == TRIAGE:
        return "Your message is held until an approver has looked at it."
    return f"Your message is in the mailbox of `{message.box}`."


async def triage(gate: Gate, person: Principal, options: list[Option]) -> str:
    match options:
        case []:
            done = ""
        case [Option(name="release", value=message_id)]:
            await gate.act(inbound.release, person, message_id.strip().lower())
            done = "Released. "
        case [Option(name="discard", value=message_id)]:
            await gate.act(inbound.discard, person, message_id.strip().lower())
            done = "Discarded. "
        case _:
            raise Refusal("invalid", "Give either `release` or `discard`.")
    held = await inbound.in_triage(gate.store.state, gate.rules, person)
    if not held:
        return f"{done}Nothing waits in triage."
    # One at a time, so that there is room for all of it.
    oldest = held[0]
    head = f"{done}In triage: {len(held)}. The oldest, from `{oldest.sender}`, is untrusted:\n"
    foot = f"\nGive `{oldest.id}` to `/sayso triage` as `release` or `discard`."
    body = f"to: {visible(oldest.agent)}\n{block(oldest.text)}"
    shown = excerpt(body, MESSAGE_LIMIT - size(head + foot))
    if shown != fenced(body):
        foot = "\nIt is cut. Read all of it with `sayso triage`."
    return head + shown + foot
