"""What a failed call to a channel's server says about whether it acted."""

from sayso_gate.link.door import AttemptResult, AttemptStatus


def failed(server: str, status: int | None, *, never_left: bool) -> AttemptResult:
    if never_left:
        return AttemptResult(AttemptStatus.NOT_SENT, f"{server} could not be reached.")
    if status is None:
        return AttemptResult(AttemptStatus.IN_DOUBT, f"{server} gave no usable answer.")
    said = f"{server} answered HTTP {status}."
    if status == 429:
        return AttemptResult(AttemptStatus.NOT_SENT, said)
    return AttemptResult(
        AttemptStatus.REFUSED if 400 <= status < 500 else AttemptStatus.IN_DOUBT, said
    )
