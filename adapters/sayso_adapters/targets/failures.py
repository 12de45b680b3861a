"""What a failed call to a server says about whether it acted."""

from sayso.tls import TlsFailure
from sayso_gate.link.door import AttemptResult, AttemptStatus


def failed_in_tls(server: str, tls: TlsFailure, *, never_left: bool = True) -> AttemptResult:
    unsent = AttemptStatus.BLOCKED if tls.is_lasting else AttemptStatus.NOT_SENT
    return AttemptResult(unsent if never_left else AttemptStatus.IN_DOUBT, tls.sentence(server))


def failed(
    server: str, status: int | None, *, never_left: bool, tls: TlsFailure | None
) -> AttemptResult:
    if tls:
        return failed_in_tls(server, tls, never_left=never_left)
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
