"""What a push asks the remote to do: the lines that come before its pack."""

import re
from dataclasses import dataclass
from io import BytesIO
from typing import BinaryIO, NamedTuple

from dulwich.refs import Ref, check_ref_format

from sayso_adapters.door.git import limits
from sayso_adapters.door.git.limits import malformed, over_limit
from sayso_adapters.door.git.packets import read_section
from sayso_gate.errors import Refusal

# Any other capability could change what the remote does with a push, unseen by the approver.
KNOWN_CAPABILITY = re.compile(
    rb"report-status|report-status-v2|delete-refs|side-band-64k|quiet|atomic|ofs-delta|no-thin"
    rb"|push-options|object-format=sha(?:1|256)|agent=[!-~]{1,100}"
)
_ID_LENGTHS = {"sha1": 40, "sha256": 64}


class Update(NamedTuple):
    name: str
    old: str
    new: str

    @property
    def deletes(self) -> bool:
        return not self.new.strip("0")

    @property
    def creates(self) -> bool:
        return not self.old.strip("0") and not self.deletes


@dataclass(frozen=True)
class Commands:
    updates: list[Update]
    capabilities: frozenset[bytes]
    hash_name: str
    shallow: frozenset[str]  # commits whose parents the pusher's clone lacks
    options: list[str]


def read_commands(body: BinaryIO) -> Commands:
    """Leaves the body at the first byte after them."""
    body.seek(0)
    head = BytesIO(body.read(limits.MAX_COMMAND_BYTES))
    lines = _read_lines(head)
    shallow = [line for line in lines if line.startswith(b"shallow ")]
    updates = [line for line in lines if not line.startswith(b"shallow ")]
    if len(updates) > limits.MAX_REFS:
        raise over_limit(limits.MAX_REFS, "refs")

    capabilities: frozenset[bytes] = frozenset()
    if updates:
        updates[0], _, asked_for = updates[0].partition(b"\0")
        if updates[0] == b"push-cert":
            raise Refusal("invalid", "sayso cannot read a signed push. Push with --no-signed.")
        capabilities = _capabilities(asked_for)
    hash_name = "sha256" if b"object-format=sha256" in capabilities else "sha1"
    object_id = f"([0-9a-f]{{{_ID_LENGTHS[hash_name]}}})"

    commands = Commands(
        [_update(line, object_id) for line in updates],
        capabilities,
        hash_name,
        frozenset(_fields(f"shallow {object_id}", line)[0] for line in shallow),
        _options(head) if b"push-options" in capabilities else [],
    )
    if len({update.name for update in commands.updates}) < len(updates):
        raise malformed("it names one ref twice")
    body.seek(head.tell())
    return commands


def _read_lines(head: BytesIO) -> list[bytes]:
    lines = read_section(head)
    if lines is not None:
        return [line.removesuffix(b"\n") for line in lines]
    if head.tell() == limits.MAX_COMMAND_BYTES:
        raise over_limit(limits.MAX_COMMAND_BYTES, "of ref names and options")
    raise malformed("its lines are cut short or wrongly framed")


def _capabilities(asked_for: bytes) -> frozenset[bytes]:
    words = [word for word in asked_for.split(b" ") if word]
    for word in words:
        if not KNOWN_CAPABILITY.fullmatch(word):
            raise malformed(f"it uses the unknown capability {word[:40].decode('latin-1')!a}")
    if len({word.partition(b"=")[0] for word in words}) < len(words):
        raise malformed("it names one capability twice")
    return frozenset(words)


def _update(line: bytes, object_id: str) -> Update:
    old, new, name = _fields(f"{object_id} {object_id} (refs/.+)", line)
    if len(name) > limits.MAX_REF_NAME or not check_ref_format(Ref(name.encode())):
        raise Refusal(
            "invalid",
            f"{name[:60]!a} is not a ref name that git allows, of at most "
            f"{limits.MAX_REF_NAME} characters. Push to another name.",
        )
    return Update(name, old, new)


def _options(head: BytesIO) -> list[str]:
    lines = _read_lines(head)
    if len(lines) > limits.MAX_OPTIONS:
        raise Refusal("invalid", f"Give at most {limits.MAX_OPTIONS} push options.")
    return [_fields(r"([^\0\n]*)", line)[0] for line in lines]


def _fields(pattern: str, line: bytes) -> tuple[str, ...]:
    try:
        found = re.fullmatch(pattern, line.decode())
    except UnicodeDecodeError:
        raise Refusal("invalid", "Write ref names and push options in UTF-8.") from None
    if not found:
        raise malformed(f"the line {line[:60].decode('latin-1')!a} makes no sense where it is")
    return found.groups()
