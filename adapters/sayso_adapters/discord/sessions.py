"""A session in Discord: its status message, the thread under that, and Stop."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

from sayso_adapters.channels.statuses import StatusPosting
from sayso_adapters.discord import layout
from sayso_adapters.discord.buttons import Style, custom_ids_of, plain_button
from sayso_adapters.discord.delivery import Delivery, Ref
from sayso_adapters.discord.markup import MESSAGE_LIMIT, bold, inline, plain, relative, size
from sayso_adapters.discord.wire.errors import Rejected, ThreadExists
from sayso_adapters.discord.wire.rest import SILENT, Json, Rest
from sayso_gate.cards.text import cut
from sayso_gate.outbox.destinations import owner_of
from sayso_gate.sessions import ending
from sayso_gate.sessions.history import Wanted
from sayso_gate.sessions.records import Phase
from sayso_gate.sessions.viewing import SessionView, Summary
from sayso_gate.view import View

STOP = "stop:"  # and a session's id: a button's custom id
_NAME_LIMIT = 100  # of a thread
_MARKS = {Phase.WORKING: "▶️", Phase.WAITING: "⏸️", Phase.ENDED: "⏹️"}


class DiscordStatuses:
    """`rest` and `delivery` are ones that give way to cards."""

    def __init__(
        self, rest: Rest, delivery: Delivery, translated: Callable[[], AbstractContextManager[None]]
    ) -> None:
        self._rest, self._delivery, self._translated = rest, delivery, translated

    async def post(self, status: StatusPosting) -> str:
        message, session = _status_message(status), status.summary.session
        message["flags"] |= SILENT
        identity = f"status {session.id} {session.started_at.timestamp()}"
        with self._translated():
            return str(await self._delivery.send(status.destination, message, identity))

    async def find(self, status: StatusPosting) -> str | None:
        session = status.summary.session
        with self._translated():
            ref = await self._delivery.find(
                status.destination,
                lambda message: STOP + session.id in custom_ids_of(message),
                session.started_at,
            )
        return str(ref) if ref else None

    async def update(self, status: StatusPosting, ref: str) -> None:
        with self._translated():
            await self._delivery.edit(status.destination, Ref.parse(ref), _status_message(status))

    async def start_thread(self, status: StatusPosting, ref: str) -> str:
        """A message can have only one, and it has the message's id."""
        if owner_of(status.destination):
            return ""
        message = Ref.parse(ref)
        with self._translated(), suppress(Rejected):
            with suppress(ThreadExists):
                await self._rest.start_thread(*message, _thread_name(status.summary))
            return message.message
        return ""


async def stop(view: View, custom_id: str) -> str:
    session = await view.gate.act(ending.stop, view.reader, custom_id.removeprefix(STOP))
    return f"This session of `{session.agent}` is stopped. Its other sessions go on."


async def listing(view: View) -> Json:
    found, _ = await SessionView(view.gate, view.reader).page(Wanted(), layout.MOST_LISTED)
    text, buttons = "**The latest sessions**" if found else "There is no session yet.", []
    for number, summary in enumerate(found, 1):
        entry = f"\n**{number}** {_heading(summary)}\n-# {_name(summary)} · {summary.counts_line}"
        if size(text + entry) > MESSAGE_LIMIT:
            break
        text += entry
        buttons += _stop_button(summary, f"Stop {number}")
    return layout.message(text, buttons)


def _status_message(status: StatusPosting) -> Json:
    summary = status.summary
    foot = [_name(summary), f"started {relative(summary.session.started_at)}"]
    foot += [f"<{status.link}>"] if status.link else []
    text = f"{_heading(summary)}\n{summary.counts_line}\n-# {' · '.join(foot)}"
    return layout.message(text, _stop_button(summary, "Stop"))


def _heading(summary: Summary) -> str:
    state = f"{_MARKS[summary.phase]} {plain(summary.label)}"
    return " · ".join(filter(None, [bold(summary.session.agent), inline(summary.project), state]))


def _name(summary: Summary) -> str:
    source = "" if summary.session.is_proven else ", as the agent claims"
    return f"Session {inline(summary.name)}{source}"


def _stop_button(summary: Summary, label: str) -> list[Json]:
    return [plain_button(label, STOP + summary.session.id, Style.RED)] if summary.can_stop else []


def _thread_name(summary: Summary) -> str:
    name = " · ".join(filter(None, [summary.session.agent, summary.project, summary.name]))
    return cut(name, _NAME_LIMIT if size(name) == len(name) else _NAME_LIMIT // 2)
