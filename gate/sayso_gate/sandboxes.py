"""A sandbox's session: it opens with a key of its own, and both end when its launcher goes."""

from collections.abc import Iterable
from datetime import timedelta

from msgspec.structs import replace

from sayso_gate import auth
from sayso_gate.approval import grants
from sayso_gate.approval.ending import withdraw
from sayso_gate.approval.guards import require_human
from sayso_gate.approval.origin import session_ended
from sayso_gate.errors import Refusal
from sayso_gate.launcher import SANDBOX_ID, Opened, Opening
from sayso_gate.link.consent import open_sites
from sayso_gate.permission import ADMIN, NETWORK
from sayso_gate.principal import GATE, Kind, Principal
from sayso_gate.records import ApiKey, DoorCall, Session
from sayso_gate.rule import audited_as
from sayso_gate.sessions import tracking
from sayso_gate.sessions.records import Phase
from sayso_gate.transaction import Transaction

# How long a session outlasts the last sign of its launcher, where no gate saw that one go.
GRACE = timedelta(seconds=30)


@audited_as("open_sandbox")
async def open_session(
    tx: Transaction, person: Principal, opening: Opening
) -> tuple[Session, Opened]:
    """Opens the session or, after a restart of the gate, finds it again."""
    require_human(person, "open a sandbox")
    tx.rules.permissions.require(person, ADMIN)
    agent = agent_named(tx, opening.agent)
    has_network = tx.rules.permissions.holds(agent, NETWORK)
    sites = await open_sites(tx, agent.name)
    session = await tx.state.get(Session, opening.session)
    if session is None:
        await tracking.require_running(tx, agent.name, opening.session)
        has_door = not has_network and (opening.is_started or bool(sites))
        session = await _new(tx, person, agent, opening, has_door)
    elif session.key_hash != opening.key_hash:
        raise session_ended()
    session = tx.save(replace(session, until=tx.now + GRACE))
    return session, Opened(session.has_door, has_network, agent.os_user, sites)


def agent_named(tx: Transaction, name: str) -> Principal:
    agent = tx.rules.principals.get(name)
    if agent is None or agent.kind is Kind.HUMAN:
        why = "is a human" if agent else "is not in the config that the gate has loaded"
        raise Refusal("not_found", f"`{name}` {why}. `saysod agent add NAME` adds an agent.")
    return agent


async def _new(
    tx: Transaction, person: Principal, agent: Principal, opening: Opening, has_door: bool
) -> Session:
    if await tx.state.get(ApiKey, opening.key_hash) or not SANDBOX_ID.fullmatch(opening.session):
        raise session_ended()
    key = ApiKey(
        opening.key_hash, agent.name, agent.kind, tx.now, confined=True, session=opening.session
    )
    auth.save_key(tx, key, person.name)
    tx.log("session.opened", person.name, session=key.session, agent=agent.name, door=has_door)
    await tracking.begin(tx, agent.name, opening.session, opening.project, is_proven=True)
    return Session(
        id=opening.session,
        agent=agent.name,
        project=opening.project,
        key_hash=key.hash,
        until=tx.now,
        is_started=opening.is_started,
        has_door=has_door,
        model_hosts=opening.model_hosts,
    )


async def keep_open(tx: Transaction, session_ids: Iterable[str]) -> None:
    for session_id in session_ids:
        if session := await tx.state.get(Session, session_id):
            tx.save(replace(session, until=tx.now + GRACE))


async def end_if_abandoned(tx: Transaction, session_id: str) -> None:
    if (session := await tx.state.get(Session, session_id)) and session.until <= tx.now:
        await end_session(tx, session_id)


async def end_session(tx: Transaction, session_id: str) -> None:
    """What only this session could use is withdrawn. After a start, that is all of its requests."""
    session = await tx.state.get(Session, session_id)
    if session is None:
        return
    for request in await tx.state.open_requests(tx.now, session.agent):
        is_its_own = session.is_started or request.action.from_door
        # A send that a person agreed to needs no sandbox.
        if request.session == session.id and is_its_own and not request.is_queued:
            await withdraw(tx, request, GATE, "Its sandbox has ended.")
    await grants.end_with_session(tx, session.agent, session.id)
    await close(tx, session_id)


async def close(tx: Transaction, session_id: str) -> None:
    """Its key and its door stop working. Its launcher then ends whatever still runs there."""
    session = await tx.state.get(Session, session_id)
    if session is None:
        return
    for call in await tx.state.all(DoorCall, session.id):
        tx.drop(call)
    if (key := await tx.state.get(ApiKey, session.key_hash)) and not key.revoked_at:
        auth.revoke_key(tx, key, GATE)
    tx.drop(session)
    if record := await tracking.find(tx, session.agent, session.id):
        await tracking.save(tx, replace(record, phase=Phase.ENDED))
    tx.log("session.ended", GATE, session=session.id, agent=session.agent)
