"""A search's filters are terms in the index too, so that a rare agent or outcome is found at once.

No word holds a colon, so no text can pass for a label.
"""

from sayso_gate.history import Filter, Readable
from sayso_gate.records import Cause, Request, Status

WHILE_PENDING = f"status:{Status.PENDING}"


def labels_of(request: Request) -> list[str]:
    cause = request.decision and request.decision.cause
    return _labels(
        request=True,
        agent=request.requester,
        session=request.session,
        status=request.status,
        asked_person=request.asked_person,
        ended=request.status is not Status.PENDING,
        not_allowed=not (request.status is Status.APPROVED and cause is Cause.POLICY),
    )


def labels_wanted(readable: Readable, wanted: Filter) -> list[str]:
    labels = _labels(
        agent=wanted.requester,
        session=wanted.session,
        status=wanted.status,
        asked_person=wanted.asked_person,
        ended=wanted.ended,
        not_allowed=wanted.hide_allowed,
    )
    if not readable.is_approver:
        labels += _labels(agent=readable.name, session=readable.session)
    return labels or _labels(request=True)


def _labels(**values: str | bool | None) -> list[str]:
    return [f"{name}:{value}" for name, value in values.items() if value]
