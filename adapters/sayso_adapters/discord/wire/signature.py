"""Prove that an HTTP interaction came from Discord, and recently."""

from datetime import datetime

from nacl.exceptions import BadSignatureError
from nacl.signing import VerifyKey

# Discord sets no limit on replays, so this one is ours. It allows for ordinary clock drift.
FRESH_FOR_SECONDS = 300


def is_authentic(
    public_key: str, *, signature: str, timestamp: str, body: bytes, now: datetime
) -> bool:
    """Check the signature over the bytes as they arrived. Anything malformed is a no."""
    try:
        signed = timestamp.encode("ascii") + body
        VerifyKey(bytes.fromhex(public_key)).verify(signed, bytes.fromhex(signature))
        return abs(int(now.timestamp()) - int(timestamp)) <= FRESH_FOR_SECONDS
    except (BadSignatureError, ValueError):
        return False
