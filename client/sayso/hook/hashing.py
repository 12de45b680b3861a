"""The hash for what the hook remembers on this machine."""

from _blake2 import blake2s  # hashlib's own, but hashlib would first load all of OpenSSL


def digest(data: bytes) -> str:
    return blake2s(data).hexdigest()
