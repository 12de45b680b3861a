"""What the remote says to a pusher, and what the door says in its place."""

from io import BytesIO

from dulwich.protocol import SIDE_BAND_CHANNEL_DATA, SIDE_BAND_CHANNEL_PROGRESS, pkt_seq

from sayso_adapters.door.git.commands import KNOWN_CAPABILITY
from sayso_adapters.door.git.packets import read_section
from sayso_adapters.door.git.push import Push

_REPORT = bytes([SIDE_BAND_CHANNEL_DATA])
_MESSAGE = bytes([SIDE_BAND_CHANNEL_PROGRESS])
_LONGEST_PACKET = 65_000
_LONGEST_REASON = 4000


def advertisement_for_client(body: bytes) -> bytes:
    """Has git send a pack that can be read alone, and use nothing that `read_push` would refuse.

    Anything but an advertisement comes back as it is.
    """
    stream = BytesIO(body)
    service, refs = read_section(stream), read_section(stream)
    if not service or not refs:
        return body
    return pkt_seq(*service) + pkt_seq(*map(_with_known_capabilities, refs))


def _with_known_capabilities(line: bytes) -> bytes:
    ref, has_capabilities, offered = line.partition(b"\0")
    if not has_capabilities:
        return line
    kept = dict.fromkeys(filter(KNOWN_CAPABILITY.fullmatch, [*offered.split(), b"no-thin"]))
    return b"%s\0%s\n" % (ref, b" ".join(kept))


def refusal_for(push: Push | None, text: str) -> bytes:
    """The body of a 200 that makes git print the text and fail. Git prints no 403's body.

    Pass None for a push that could not be read.
    """
    message = text.encode(errors="replace")
    if push is None:
        return _in_bands(message, pkt_seq(b"unpack refused by sayso\n"))
    has_bands = _has_bands(push)
    reason = b"refused by sayso" if has_bands else b" ".join(message.split())[:_LONGEST_REASON]
    rejected = (b"ng %s %s\n" % (update.name.encode(), reason) for update in push.commands.updates)
    report = pkt_seq(b"unpack ok\n", *rejected)
    return _in_bands(message, report) if has_bands else report


def succeeded(push: Push, answer: bytes) -> bool:
    """Whether the remote reports that it updated every ref."""
    lines = read_section(BytesIO(answer)) or []
    if _has_bands(push):
        report = b"".join(line[1:] for line in lines if line.startswith(_REPORT))
        lines = read_section(BytesIO(report)) or []
    said = {line.removesuffix(b"\n") for line in lines}
    expected = {b"unpack ok", *(b"ok " + update.name.encode() for update in push.commands.updates)}
    return expected <= said and not any(line.startswith(b"ng ") for line in said)


def _has_bands(push: Push) -> bool:
    return b"side-band-64k" in push.commands.capabilities


def _in_bands(message: bytes, report: bytes) -> bytes:
    return pkt_seq(
        *(
            band + data[start : start + _LONGEST_PACKET]
            for band, data in ((_MESSAGE, message + b"\n"), (_REPORT, report))
            for start in range(0, len(data), _LONGEST_PACKET)
        )
    )
