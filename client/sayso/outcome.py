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
)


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


def why_not(request: Json) -> SaysoError:
    kind, code, detail = _explain(request)
    return kind(code, detail, request)


def _explain(request: Json) -> tuple[type[SaysoError], str, str]:
    match request["status"]:
        case "pending":
            return Undecided, "pending", f"Still pending. Run: sayso wait {request['id']}"
        case "cancelled":
            return Cancelled, "cancelled", "The request was cancelled."
        case "expired":
            return Expired, "expired", _expiry(request)
        case "approved" if delivery := request.get("delivery"):
            what = f"Approved; the send is {delivery['status']}. {delivery.get('detail') or ''}"
            hint = " Do not ask again: it may have arrived." * (delivery["status"] == "unknown")
            return NotSent, str(delivery["status"]), what.strip() + hint
        case "approved" if request.get("redeemed_at"):
            return Refused, "token_spent", "This approval was already used. It works only once."
        case "approved":
            return Refused, "token_expired", "This approval can no longer be used. Ask again."
        case _:
            return Denied, "denied", _denial(request)


def _expiry(request: Json) -> str:
    unseen = "" if request.get("reached") else " No channel had shown it to anyone."
    again = "To ask once more, add --again, or in code set `again`."
    return f"Expired with no answer; nobody said no.{unseen} {again}"


def _denial(request: Json) -> str:
    decision = request.get("decision") or {}
    cause, by, note = decision.get("cause"), decision.get("by"), decision.get("note")
    text = "Denied earlier" if cause == "wall" else "Denied"
    if cause in ("approver", "wall") and by:
        text += f" by {by}"
    elif cause:
        text += f" ({cause})"
    if note:
        text += f': "{note}"'
    return f"{text}. This is final: do not retry or reword it."
