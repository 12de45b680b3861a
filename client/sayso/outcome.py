"""What a request's state means for the agent that asked."""

from sayso.errors import (
    Cancelled,
    Denied,
    Expired,
    Invalid,
    Json,
    NotSent,
    Refused,
    SaysoError,
    Undecided,
    note_of,
)

_AGAIN = "To ask once more, add --again, or in code set `again`."
_ASK_INSTEAD = "If you are stuck, ask a question instead, with `sayso question` or a question tool."


def token_of(request: Json) -> str:
    """Return the token, or raise why there is none. The error carries the request."""
    if request["status"] == "approved" and request.get("token"):
        return str(request["token"])
    if (sending := (request.get("delivery") or {}).get("status")) in ("queued", "sent"):
        detail = f"A send has no token: the gate performs it. This one is {sending}."
        raise Invalid("is_a_send", f"{detail} Do not ask again.", request)
    raise why_not(request)


def result_of(request: Json) -> object:
    """Return what a send's target answered, which is untrusted, or raise why it was not sent."""
    delivery = request.get("delivery") or {}
    if request["status"] == "approved" and delivery.get("status") == "sent":
        return delivery.get("result")
    raise why_not(request)


def answer_of(request: Json) -> Json:
    """Return a person's answer to a question or a notice, or raise why there is none."""
    if request["status"] == "answered":
        return dict(request["answer"])
    raise why_not(request)


def is_approval(request: Json) -> bool:
    return bool(request.get("kind", "approval") == "approval")


def next_step_at_door(request: Json) -> str:
    """For a program's call that was approved. Raises if that yes was withdrawn."""
    if request.get("redeemed_at"):
        return "The call has gone out. Do not repeat it."
    if request.get("withdrawal"):
        raise why_not(request)
    return "Repeat the same call, and it will go out."


def why_not(request: Json) -> SaysoError:
    kind, code, detail = _explain(request)
    return kind(code, detail, request)


def _explain(request: Json) -> tuple[type[SaysoError], str, str]:
    match request["status"]:
        case "pending":
            return Undecided, "pending", f"Still pending. Run: sayso wait {request['id']}"
        case "cancelled":
            why = request.get("withdrawal") or ""
            return Cancelled, "cancelled", f"The request was cancelled. {why}".rstrip()
        case "expired":
            again = f" {_AGAIN}" if is_approval(request) else ""
            return Expired, "expired", expiry_of(request) + again
        case "posted":
            return Undecided, "no_reply", "The notice was posted, and has no reply."
        case "answered":
            return Invalid, "not_an_approval", "This is an answer, which approves nothing."
        case "approved" if delivery := request.get("delivery"):
            what = f"Approved; the send is {delivery['status']}. {delivery.get('detail') or ''}"
            hint = " Do not ask again: it may have arrived." * (delivery["status"] == "unknown")
            return NotSent, str(delivery["status"]), what.strip() + hint
        case "approved" if request.get("redeemed_at"):
            return Refused, "token_spent", "This approval was already used. It works only once."
        case "approved":
            parts = (
                "This approval can no longer be used.",
                request.get("withdrawal"),
                "Ask again.",
            )
            return Refused, "token_expired", " ".join(filter(None, parts))
        case _:
            return Denied, "denied", _denial(request)


def approval_of(request: Json) -> str:
    """Who or what said yes, with each approver's note."""
    decision = request.get("decision") or {}
    if decision.get("cause") == "grant":
        return f"Approved by a standing grant that {decision['by']} gave earlier."
    if decision.get("cause") == "policy":
        return f"Approved by a policy: {decision['by']}."
    who = " and ".join(request.get("approvals") or [str(decision.get("by"))])
    return f"Approved by {who}{_quoted(note_of(request))}."


def expiry_of(request: Json) -> str:
    if request.get("withdrawal"):
        return f"Expired early; nobody said no. {request['withdrawal']}"
    if names := request.get("approvals"):
        votes = f"{len(names)} of {request['quorum']} approvals ({', '.join(names)})"
        return f"Expired with only {votes}{_quoted(note_of(request))}; nobody said no."
    unseen = "" if request.get("reached") else " No channel had shown it to anyone."
    return f"Expired with no answer; nobody said no.{unseen}"


def _denial(request: Json) -> str:
    decision = request.get("decision") or {}
    by, note = decision.get("by"), decision.get("note")
    match decision.get("cause"):
        case "approver":
            text = f"Denied by {by}{_quoted(note_of(request))}."
        case "wall" if decision.get("via") != "sayso":
            text = f"Denied earlier by {by}{_quoted(note)}."
        case "wall":
            text = f"Denied by a wall, and nobody was asked. {note or ''}".rstrip()
        case cause:
            text = f"Denied{f' ({cause})' if cause else ''}{_quoted(note)}."
    final = f"{text} This is final: do not retry or reword it."
    can_ask = is_approval(request) and decision.get("cause") != "frozen"
    return f"{final} {_ASK_INSTEAD}" if can_ask else final


def _quoted(note: str | None) -> str:
    return f': "{note}"' if note else ""
