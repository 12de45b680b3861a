"""How a request stands or ended, in words that hold none of the agent's text."""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from sayso_gate.principal import BY_SANDBOX, BY_STARTER, GATE
from sayso_gate.records import Cause, Decision, Request, Status


class Tone(StrEnum):
    WAITING = "waiting"
    GOOD = "good"  # the only one that a face may draw as a success
    BAD = "bad"
    UNSURE = "unsure"  # a person has to find out
    NEUTRAL = "neutral"


class Story(NamedTuple):
    tone: Tone
    label: str  # a word or two, for a title or a list
    text: str  # whole sentences


def until_decided(request: Request) -> Story:
    """The story up to the answer. What follows a yes is for the request's kind to tell."""
    if not request.is_approval and (story := _of_question_or_notice(request)):
        return story
    names = listed(request.approvals)
    votes = f"{len(request.approvals)} of {request.quorum} approvals" + f" ({names})" * bool(names)
    match request.status, request.decision:
        case Status.PENDING, _:
            text = f"Waiting: {votes}." if request.quorum > 1 else "Waiting for a decision."
            return Story(Tone.WAITING, "pending", text)
        case Status.APPROVED, Decision() as decision:
            return Story(Tone.GOOD, "approved", _approval(request, decision))
        case Status.DENIED, Decision() as decision:
            before = f" {names} had approved it." if names else ""
            return Story(Tone.BAD, "denied", _denial(decision) + before)
        case _ if request.withdrawal:
            text = f"{request.status.title()}. {request.withdrawal}"
            return Story(Tone.NEUTRAL, str(request.status), text)
        case Status.EXPIRED, _:
            text = f"Expired with only {votes}." if names else "Expired: nobody decided in time."
            return Story(Tone.NEUTRAL, "expired", text)
    return Story(Tone.NEUTRAL, "cancelled", f"Cancelled by {request.requester}.")


def _of_question_or_notice(request: Request) -> Story | None:
    """None where it ended as any request might: stopped, refused or withdrawn."""
    match request.status, request.decision:
        case Status.PENDING, _:
            text = "A reply is welcome." if request.is_notice else "Waiting for an answer."
            return Story(Tone.WAITING, "pending", text)
        case Status.ANSWERED, Decision(by=by, via=via):
            return Story(Tone.NEUTRAL, "answered", f"Answered by {by} via {via}.")
        case Status.POSTED | Status.CANCELLED, _ if request.is_notice:
            return Story(Tone.NEUTRAL, "notice", "It waits for no reply.")
        case Status.EXPIRED, _ if not request.withdrawal:
            return Story(Tone.NEUTRAL, "unanswered", "Expired: nobody answered in time.")
    return None


def _approval(request: Request, decision: Decision) -> str:
    if decision.cause is Cause.GRANT:
        return f"Allowed by a standing grant that {decision.by} gave earlier. Nobody was asked."
    if decision.cause is Cause.POLICY and decision.by == BY_SANDBOX:
        return "Allowed, since the sandbox needs no card for this. Nobody was asked."
    if decision.cause is Cause.POLICY:
        return f"Allowed by {_rule(decision)}. Nobody was asked."
    who = listed(request.approvals or [decision.by])
    via = listed([*dict.fromkeys(each.via for each in request.decisions)])
    how = ", with edits" if request.unedited else ", with a grant" if request.offer_keys else ""
    return f"Approved by {who} via {via}{how}."


def _denial(decision: Decision) -> str:
    match decision.cause:
        case Cause.APPROVER:
            return f"Denied by {decision.by} via {decision.via}."
        case Cause.WALL:
            return "Refused by a wall, after a run of denials. Nobody was asked."
        case Cause.FROZEN:
            return f"Stopped by a freeze, which {decision.by} had set."
        case Cause.POLICY:
            return f"Refused by {_rule(decision)}."
    return f"Refused. {decision.note or 'The agent lacks a capability.'}"


def _rule(decision: Decision) -> str:
    return "the starter policy" if decision.by == BY_STARTER else f"the rule {decision.by}"


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def after_a_run_of_denials(at: datetime) -> Decision:
    """The wall's own answer. Nobody pressed anything on this request, or wrote a note for it."""
    return Decision(GATE, GATE, Cause.WALL, at, "Several asks like this were denied in a row.")


def told_decision(request: Request) -> Decision | None:
    """An earlier release stored a wall's refusal with another request's name and note."""
    decision = request.decision
    is_borrowed = decision and decision.cause is Cause.WALL and not request.asked_person
    return after_a_run_of_denials(request.created_at) if is_borrowed else decision


def told_note(request: Request) -> str | None:
    """For the agent: the decision's note or, where others left theirs, each under its name."""
    decision = told_decision(request)
    if decision and decision.via == GATE:
        return decision.note
    others = [each for each in request.decisions if each.note and each is not decision]
    if not others:
        return decision.note if decision else None
    noted = [*others, decision] if decision and decision.note else others
    return "; ".join(f"{each.by}: {each.note}" for each in noted)
