"""Notes the hosts that a session reached and the files that it changed."""

from collections.abc import Iterator

from msgspec.structs import replace

from sayso_gate.action import Action
from sayso_gate.approval.guards import require_human
from sayso_gate.cards.masking import masked
from sayso_gate.cards.text import cut
from sayso_gate.kinds import tool_card
from sayso_gate.kinds.door import place_of
from sayso_gate.launcher import MOST_CHANGES, Changes, storable
from sayso_gate.permission import ADMIN
from sayso_gate.principal import Principal
from sayso_gate.records import Request
from sayso_gate.rule import audited_as
from sayso_gate.sessions import tracking
from sayso_gate.sessions.records import Trace, TraceKind
from sayso_gate.transaction import Transaction

LONGEST_NAME = 200


async def note_use(tx: Transaction, request: Request) -> None:
    """For an approved request, when it is used."""
    if not (request.session and (touched := list(touched_by(request.action)))):
        return
    if session := await tracking.find(tx, request.requester, request.session):
        for kind, name in touched:
            tx.save(Trace(session.id, kind, _kept(name), tx.now, request.id))


def touched_by(action: Action) -> Iterator[tuple[TraceKind, str]]:
    if action.from_door:
        yield TraceKind.HOST, place_of(action).removesuffix(":443")
        return
    yield from ((TraceKind.HOST, host) for host in tool_card.hosts_fetched(action))
    yield from ((TraceKind.EDIT, path) for path in tool_card.files_written(action))


@audited_as("open_sandbox")
async def note_changes(
    tx: Transaction, person: Principal, agent: str, name: str, changes: Changes
) -> None:
    """Notes what differed from the saved folder. Only the launcher can say so, not an agent."""
    require_human(person, "open a sandbox")
    tx.rules.permissions.require(person, ADMIN)
    session = await tracking.find(tx, agent, name)
    if session is None or not session.is_proven:
        return
    for how, path in changes.listed[:MOST_CHANGES]:
        tx.save(Trace(session.id, TraceKind.CHANGE, _kept(path), tx.now, how=how))
    await tracking.save(tx, replace(session, is_compared=True, unlisted_changes=changes.unlisted))


def _kept(name: str) -> str:
    return cut(masked(storable(name)), LONGEST_NAME)
