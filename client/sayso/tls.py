"""Whom a TLS connection trusts, and why one failed. The service uses this too."""

import ssl
from pathlib import Path
from typing import NamedTuple

# OpenSSL's numbers for what is wrong with a certificate.
_NOT_YET_VALID, _EXPIRED = 9, 10
_UNTRUSTED = (2, 7, 18, 19, 20, 21)
_WRONG_NAME = (62, 64)

_NOT_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE", "PACKET_LENGTH_TOO_LONG")
_NO_AGREEMENT = ("PROTOCOL", "HANDSHAKE_FAILURE", "INSUFFICIENT_SECURITY", "TOO_SMALL")
_CLOSED = (ssl.SSLEOFError, ssl.SSLSyscallError, ssl.SSLZeroReturnError)


class TlsFailure(NamedTuple):
    """It names no host or address, so an agent may be shown it."""

    cause: str
    fix: str
    is_lasting: bool = True  # waiting will not mend it
    is_in_certificate: bool = False

    def headline(self, server: str) -> str:
        return f"TLS with {server} failed because {self.cause}"

    def sentence(self, server: str) -> str:
        return f"{self.headline(server)}; {self.fix}."


def trusting(ca_file: Path | str | None) -> ssl.SSLContext:
    """Trusts that file alone, or without one the system's authorities. Raises OSError."""
    context = ssl.create_default_context(cafile=ca_file)
    if ca_file:
        # From 3.13, Python refuses a CA that lacks extensions such as keyUsage, as many private
        # ones do. The signature, the dates and the name are still checked.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def tls_failure(
    error: BaseException | None, how_to_trust: str = "add its CA to those that the system trusts"
) -> TlsFailure | None:
    """None if TLS had no part in the error."""
    original = None
    while error:  # libraries wrap it, some in a subclass that lacks its details
        original = error if isinstance(error, ssl.SSLError) else original
        error = error.__cause__
    if isinstance(original, ssl.SSLCertVerificationError):
        return _in_certificate(original, how_to_trust)._replace(is_in_certificate=True)
    return _in_protocol(original) if original else None


def _in_certificate(error: ssl.SSLCertVerificationError, how_to_trust: str) -> TlsFailure:
    if error.verify_code in _UNTRUSTED:
        return TlsFailure("its certificate is not trusted", how_to_trust)
    if error.verify_code in _WRONG_NAME:
        return TlsFailure("its certificate is for another name", "use a host name that it lists")
    if error.verify_code == _EXPIRED:
        return TlsFailure("its certificate has expired", "renew it, or correct the clock here")
    if error.verify_code == _NOT_YET_VALID:
        return TlsFailure("its certificate is not valid yet", "check both clocks", is_lasting=False)
    # Of OpenSSL's messages, only those about a wrong name quote anything.
    return TlsFailure(f"its certificate is unfit ({error.verify_message})", "issue a new one")


def _in_protocol(error: ssl.SSLError) -> TlsFailure:
    reason = getattr(error, "reason", None) or "UNKNOWN"
    if isinstance(error, _CLOSED):
        return TlsFailure("it closed the connection", "check its log", is_lasting=False)
    if reason in _NOT_TLS:
        return TlsFailure("it does not speak TLS on that port", "check the scheme and the port")
    if reason.endswith("CERTIFICATE_REQUIRED"):
        return TlsFailure("it demands a client certificate", "let sayso in without one")
    if reason.endswith("UNRECOGNIZED_NAME"):
        return TlsFailure("it has no certificate for that name", "use a host name that it serves")
    if any(part in reason for part in _NO_AGREEMENT):
        return TlsFailure(f"it refused the handshake ({reason})", "allow TLS 1.2 or later there")
    return TlsFailure(f"of the error {reason}", "check its log", is_lasting=False)
