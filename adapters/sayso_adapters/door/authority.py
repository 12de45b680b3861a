"""A certificate authority for one sandbox. Only its certificate goes in."""

import os
import secrets
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)

from sayso_adapters.door.attachment import Pem

_LIFE = timedelta(days=365)
_CLOCK_SLACK = timedelta(days=1)
_HOSTS_KEPT = 256


class Authority:
    def __init__(self, pem: str | None = None) -> None:
        """A new one, or the one whose `pem` this is."""
        self._host_key = ec.generate_private_key(ec.SECP256R1())
        if pem:
            key = load_pem_private_key(pem.encode(), None)
            assert isinstance(key, ec.EllipticCurvePrivateKey)
            self._key, self._certificate = key, x509.load_pem_x509_certificate(pem.encode())
        else:
            self._key = ec.generate_private_key(ec.SECP256R1())
            self._certificate = self._own_certificate()
        self.context_for = lru_cache(_HOSTS_KEPT)(self._context_for)

    @property
    def certificate(self) -> str:
        return self._certificate.public_bytes(Encoding.PEM).decode()

    @property
    def pem(self) -> str:
        return self.certificate + _private(self._key).decode()

    def _own_certificate(self) -> x509.Certificate:
        name, key = _name(f"sayso sandbox {secrets.token_hex(4)}"), self._key.public_key()
        usage = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
        return (
            _begun(name, name, key)
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .add_extension(usage, critical=True)  # signatures, certificates and revocations
            .sign(self._key, hashes.SHA256())
        )

    def _context_for(self, host: str) -> ssl.SSLContext:
        name: x509.GeneralName = x509.DNSName(host)
        with suppress(ValueError):
            name = x509.IPAddress(ip_address(host))
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        certificate = (
            _begun(self._certificate.subject, _name("sayso door"), self._host_key.public_key())
            .add_extension(x509.SubjectAlternativeName([name]), critical=False)
            .add_extension(x509.ExtendedKeyUsage([x509.OID_SERVER_AUTH]), critical=False)
            .add_extension(issuer, critical=False)
            .sign(self._key, hashes.SHA256())
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_alpn_protocols(["http/1.1"])
        context.num_tickets = 0
        with (
            _as_path(certificate.public_bytes(Encoding.PEM)) as certificate_path,
            _as_path(_private(self._host_key)) as key_path,
        ):
            context.load_cert_chain(certificate_path, key_path)
        return context


def new_authority() -> Pem:
    authority = Authority()
    return Pem(authority.certificate, authority.pem)


@contextmanager
def _as_path(pem: bytes) -> Iterator[str]:
    """The ssl module loads only from a path, and a pipe keeps the key off the disk.

    A memfd would too, but conda's builds of Python lack that call.
    """
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb"):
        with os.fdopen(writing, "wb") as pipe:
            pipe.write(pem)
        yield f"/proc/self/fd/{reading}"


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


def _begun(
    issuer: x509.Name, subject: x509.Name, key: ec.EllipticCurvePublicKey
) -> x509.CertificateBuilder:
    start = datetime.now(UTC) - _CLOCK_SLACK
    builder = x509.CertificateBuilder(
        issuer, subject, key, x509.random_serial_number(), start, start + _LIFE
    )
    return builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key), critical=False)


def _private(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
