"""Git's length-prefixed lines."""

from io import BytesIO

from dulwich.errors import GitProtocolError
from dulwich.protocol import Protocol, pkt_seq


def read_section(stream: BytesIO) -> list[bytes] | None:
    """The lines up to the next flush, or None unless they are framed just as git frames them."""
    start = stream.tell()
    try:
        lines = list(Protocol(stream.read, stream.write).read_pkt_seq())
    except GitProtocolError:
        return None
    # The library also stops at markers that a server reads past.
    return lines if stream.getvalue()[start : stream.tell()] == pkt_seq(*lines) else None
