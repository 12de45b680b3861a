"""What a failed call to a server says about whether it acted."""

from sayso.tls import TlsFailure
from sayso_adapters.network.failures import CallFailed
from sayso_gate.link.attempts import AttemptResult, AttemptStatus


def failed_in_tls(server: str, tls: TlsFailure, *, never_left: bool = True) -> AttemptResult:
    unsent = AttemptStatus.BLOCKED if tls.is_lasting else AttemptStatus.NOT_SENT
    return AttemptResult(unsent if never_left else AttemptStatus.IN_DOUBT, tls.sentence(server))


def failed(server: str, error: CallFailed) -> AttemptResult:
    if error.tls:
        return failed_in_tls(server, error.tls, never_left=error.never_left)
    if error.never_left:
        return AttemptResult(AttemptStatus.NOT_SENT, f"{server} could not be reached.")
    status = error.status
    if status is None:
        return AttemptResult(AttemptStatus.IN_DOUBT, f"{server} gave no usable answer.")
    said = f"{server} answered HTTP {status}."
    if status == 429:
        return AttemptResult(AttemptStatus.NOT_SENT, said)
    return AttemptResult(
        AttemptStatus.REFUSED if 400 <= status < 500 else AttemptStatus.IN_DOUBT, said
    )
