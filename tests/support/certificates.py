"""Certificates for loopback servers: sound ones, and those with one flaw."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

# Each flaw, and the words that name it.
FLAWS = {
    "untrusted": "its certificate is not trusted",
    "expired": "its certificate has expired",
    "wrong name": "its certificate is for another name",
    "no TLS": "it does not speak TLS",
}
_PEM = serialization.Encoding.PEM


@pytest.fixture
def strict_python(monkeypatch):
    """Checks certificates as Python does from 3.13."""
    create = ssl.create_default_context

    def strict(*args, **kwargs):
        context = create(*args, **kwargs)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict)


def server_context(ca_file, flaw=None):
    """For 127.0.0.1. Writes the CA to trust, which has no keyUsage, like an older Proxmox's."""
    ca_key, key, other_key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(3))
    is_ca = x509.BasicConstraints(ca=True, path_length=None)
    trusted = ("another CA", other_key) if flaw == "untrusted" else ("CA", ca_key)
    ca_file.write_bytes(_certificate(trusted, trusted, is_ca))
    if flaw == "no TLS":
        return None
    address = x509.IPAddress(ip_address("127.0.0.2" if flaw == "wrong name" else "127.0.0.1"))
    days = {"expired": (-2, -1), "not valid yet": (1, 2)}.get(flaw, (-1, 1))
    names = x509.SubjectAlternativeName([address])
    private = key.private_bytes(
        _PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    own = ca_file.with_name("server.pem")
    own.write_bytes(private + _certificate(("server", key), ("CA", ca_key), names, days))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(own)
    return context


def _certificate(subject, issuer, extension, days=(-1, 1)):
    start, end = (datetime.now(UTC) + timedelta(days=each) for each in days)
    names = [x509.Name.from_rfc4514_string(f"CN={name}") for name, _ in (issuer, subject)]
    serial = x509.random_serial_number()
    builder = x509.CertificateBuilder(*names, subject[1].public_key(), serial, start, end)
    signed = builder.add_extension(extension, critical=False).sign(issuer[1], hashes.SHA256())
    return signed.public_bytes(_PEM)
