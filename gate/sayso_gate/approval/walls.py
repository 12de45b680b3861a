"""Keeps a denied ask from reaching a person again, and similar asks after a run of denials."""

from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256

from msgspec import json
from msgspec.structs import replace

from sayso_gate.approval.guards import request_to_decide, require_human
from sayso_gate.cards import hazards
from sayso_gate.cards.story import listed
from sayso_gate.cards.writer import BodyWriter
from sayso_gate.errors import Refusal
from sayso_gate.kinds import kind_of
from sayso_gate.kinds.tool_call import ToolCallKind
from sayso_gate.outbox.queueing import save_and_update_cards
from sayso_gate.principal import Principal
from sayso_gate.records import Cause, Request, Wall
from sayso_gate.rule import audited_as
from sayso_gate.rulebook import Rulebook
from sayso_gate.transaction import Transaction

DENIALS_IN_A_ROW = 3
_MOST_REMEMBERED = 20  # of the requests in one run


@dataclass(frozen=True, slots=True)
class Standing:
    """What a lift of one request would remove."""

    until: datetime
    reach: str  # in words
    newest_id: str  # of the requests that built it, to tell it from what stands later


def runs_of(rules: Rulebook, request: Request) -> dict[str, str]:
    """Each run of denials that a no to it adds to: its key, and what it is counted against."""
    action, kind = request.asked, kind_of(request.action)
    if not isinstance(kind, ToolCallKind):
        subject = kind.denial_subject(action)
        return {f"run {subject}": subject}
    # One tool runs every command, so a run is of noes to one program, and in one session.
    verdict = rules.starters_verdict(request)
    subjects = [need.subject for need in verdict.needs] if verdict else []
    return {
        f"run tool {sha256(json.encode([request.session, each.lower()])).hexdigest()}": each
        for each in subjects or _programs(kind.shell_line(action)) or [action.name]
    }


def _stopped_by_runs(request: Request, subjects: list[str]) -> str:
    kind = kind_of(request.action)
    if not isinstance(kind, ToolCallKind):
        return kind.denial_reach(request.asked)
    named = listed([f"`{BodyWriter(None, True, False).gist(each)}`" for each in subjects])
    return f"every call for {named}" + " in that session" * bool(request.session)


def _programs(line: object) -> list[str]:
    """Where the starter policy has not said which commands matter."""
    commands = hazards.commands_in(line if isinstance(line, str) else "")
    topics = hazards.topics_of(commands, "/")
    return sorted(each.removeprefix("run ").strip() for each in topics if each.startswith("run "))


def expiry_key(request: Request) -> str:
    # Apart from a denial's key, since `again` passes this wall and must not pass that one.
    return f"expired {request.asked.wall_key}"


async def blocking_request(tx: Transaction, requester: str, key: str) -> Request | None:
    """The request whose ending still stands in the way, with the time until which it does."""
    wall = await tx.state.get(Wall, requester, key)
    if wall is None or not _stands(tx, wall):
        return None
    return replace(await tx.request(wall.request_id), walled_until=wall.until)


async def ending_a_run(tx: Transaction, request: Request) -> Request | None:
    """The last of a run of denials whose wall stands in this request's way."""
    for key in runs_of(tx.rules, request):
        if last := await blocking_request(tx, request.requester, key):
            return last
    return None


async def after_denial(tx: Transaction, request: Request) -> datetime:
    until = tx.now + tx.rules.wall_after_denial
    tx.save(Wall(request.requester, request.asked.wall_key, request.id, until))
    for key in runs_of(tx.rules, request):
        run = await tx.state.get(Wall, request.requester, key)
        denials = run.denials + 1 if run else 1
        run_until = until if denials >= DENIALS_IN_A_ROW else None
        earlier = (*run.earlier, run.request_id)[-_MOST_REMEMBERED:] if run else ()
        tx.save(Wall(request.requester, key, request.id, run_until, denials, earlier))
    return until


def after_expiry(tx: Transaction, request: Request) -> datetime:
    until = request.expires_at + tx.rules.wall_after_expiry
    tx.save(Wall(request.requester, expiry_key(request), request.id, until))
    return until


def remove(tx: Transaction, request: Request, *keys: str) -> None:
    for key in keys:
        tx.drop(Wall(request.requester, key, request.id, None))


async def standing(tx: Transaction, request: Request) -> Standing | None:
    walls = [wall for wall in await _walls_of(tx, request) if _stands(tx, wall)]
    if not walls:
        return None
    widest, agent = walls[-1], request.requester
    if widest.denials:
        runs = runs_of(tx.rules, request)
        subject = _stopped_by_runs(request, [runs[each.key] for each in walls if each.denials])
        reach = (
            f"After {widest.denials} denials in a row, it stops {subject} from {agent} "
            "that would go to a person."
        )
    elif widest.key == expiry_key(request):
        reach = f"It stops this exact request from {agent}, unless {agent} asks with `again`."
    else:
        reach = f"It stops this exact request from {agent}."
    return Standing(max(wall.until or tx.now for wall in walls), reach, widest.request_id)


@audited_as("lift")
async def lift(
    tx: Transaction, approver: Principal, request_id: str, shown_newest_id: str | None = None
) -> Request:
    """Lets this ask reach a person again, and forgets the run of denials that it was part of."""
    request = await request_to_decide(tx, approver, request_id)
    require_human(approver, "lift a wall")
    stands = await standing(tx, request)
    if stands is None:
        raise Refusal("not_found", "No wall stands for that request: it has ended or was lifted.")
    if shown_newest_id not in (None, stands.newest_id):
        raise Refusal(
            "request_changed", "This wall has changed since it was shown to you. Look again."
        )
    remove(tx, request, *(wall.key for wall in await _walls_of(tx, request)))
    tx.log("wall.lifted", approver.name, request)
    return await save_and_update_cards(tx, replace(request, walled_until=None))


async def _walls_of(tx: Transaction, request: Request) -> list[Wall]:
    """Narrowest first. A later request may have built a wall under the same key, which is its."""
    walls = []
    for key in (expiry_key(request), request.asked.wall_key):
        wall = await tx.state.get(Wall, request.requester, key)
        if wall and wall.request_id == request.id and _stands(tx, wall):
            walls.append(wall)
    is_walled = bool(walls)
    for key in runs_of(tx.rules, request):
        if run := await tx.state.get(Wall, request.requester, key):
            is_part = run.request_id == request.id or (is_walled and request.id in run.earlier)
            if is_part or _was_refused_by(run, request):
                walls.append(run)
    return walls


def _was_refused_by(run: Wall, request: Request) -> bool:
    is_same_wall = request.walled_until == run.until and request.id > run.request_id
    return request.rests_on is Cause.WALL and is_same_wall


def _stands(tx: Transaction, wall: Wall) -> bool:
    return wall.until is not None and tx.now < wall.until
