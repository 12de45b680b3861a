"""Makes keys, and hashes and derives secrets."""

import hashlib
import hmac
import secrets


def new_key() -> str:
    return f"sayso_key_{secrets.token_hex(32)}"


def hash_secret(secret: str) -> str:
    # These secrets are 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def derive(server_key: bytes, purpose: str, *parts: str) -> str:
    """A secret that is good for these parts only, and is never stored."""
    return hmac.digest(server_key, "\0".join((purpose, *parts)).encode(), "sha256").hex()
