"""One exact thing to do: a name, its params, and the digest that binds the two."""

import hashlib
import re
from collections.abc import Iterator
from enum import StrEnum
from typing import Any

import rfc8785
from msgspec import Raw, Struct, json

from sayso_gate.errors import Refusal

Params = dict[str, Any]

MAX_NAME = 200
MAX_ELEMENTS = 10_000
MAX_DEPTH = 64
# The param of a call at the door that a retry may change. The door sends the one that was shown.
ATTEMPT = "attempt"
# A hook's findings: what is on disk, and whether the call is to leave its agent's own sandbox.
# A no stays a no when those change.
_NOT_WALLED = frozenset({"facts", "escalation"})

_NAME = re.compile(rf"[A-Za-z0-9._:-]{{1,{MAX_NAME}}}")
_UNREPRESENTABLE = {
    int: "this integer is beyond the limit of RFC 8785, 2^53 - 1; send it as a string",
    float: "this number is NaN or infinite, which JSON cannot carry",
    str: "this string holds a lone surrogate, which is not valid Unicode",
}


class Purpose(StrEnum):
    APPROVAL = "approval"
    QUESTION = "question"
    NOTICE = "notice"


class Action(Struct, frozen=True, omit_defaults=True):
    name: str
    params: Params
    digest: str
    # The digest under the lower-case name, so that `Deploy` meets the wall that `deploy` left.
    wall_key: str
    from_door: bool = False
    purpose: Purpose = Purpose.APPROVAL

    @classmethod
    def of(cls, name: str, params: Params) -> "Action":
        if not _NAME.fullmatch(name):
            raise Refusal(
                "invalid", f"action: use 1 to {MAX_NAME} ASCII letters, digits and . _ : -"
            )
        canonical = _canonical(params)
        digest = _digest(name, canonical)
        folded = name.lower()
        if folded.startswith("tool.") and not _NOT_WALLED.isdisjoint(params):
            asked = {key: value for key, value in params.items() if key not in _NOT_WALLED}
            return cls(name, params, digest, _digest(folded, _canonical(asked)))
        return cls(name, params, digest, digest if folded == name else _digest(folded, canonical))

    @classmethod
    def at_door(cls, name: str, params: Params) -> "Action":
        """No ask through the API has this digest, so none shares its card, grant or wall."""
        _canonical(params)
        lasting = {key: value for key, value in params.items() if key != ATTEMPT}
        digest = _digest(f"door {name}", _canonical(lasting))
        return cls(name, params, digest, digest, from_door=True)

    @classmethod
    def for_person(cls, purpose: Purpose, params: Params) -> "Action":
        """A question or a notice. No ask for approval has this digest either."""
        digest = _digest(f"person {purpose}", _canonical(params))
        return cls(purpose.value, params, digest, digest, purpose=purpose)


def _digest(name: str, canonical_params: bytes) -> str:
    # RFC 8785 by construction: these keys are in order, and a valid name needs no escaping.
    whole = b'{"action":"%s","params":%s}' % (name.encode(), canonical_params)
    return hashlib.sha256(whole).hexdigest()


def _canonical(params: Params) -> bytes:
    _check_size(params)
    try:
        return json.encode(_in_order(params))
    except ValueError:
        raise Refusal("invalid", next(_faults(params, "params"))) from None


def _in_order(value: Any) -> Any:
    """Ready for msgspec, which escapes text just as RFC 8785 does and a hundred times as fast."""
    if isinstance(value, dict):
        keys = sorted(value, key=lambda key: key.encode("utf-16-be"))
        return {key: _in_order(value[key]) for key in keys}
    if isinstance(value, list):
        return [_in_order(child) for child in value]
    return value if isinstance(value, str) else Raw(rfc8785.dumps(value))


def _faults(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _faults(key, f"a key in {path}")
            yield from _faults(child, f"{path}.{ascii(key[:40])[1:-1]}")
    elif isinstance(value, list):
        for index, child in enumerate(value):
            yield from _faults(child, f"{path}[{index}]")
    else:
        try:
            json.encode(_in_order(value))
        except ValueError:
            yield f"{path}: {_UNREPRESENTABLE[type(value)]}"


def _check_size(params: Params) -> None:
    containers: list[Any] = [params]
    elements = 0
    for _ in range(MAX_DEPTH):
        elements += sum(map(len, containers))
        if elements > MAX_ELEMENTS:
            raise Refusal("invalid", f"params: over the limit of {MAX_ELEMENTS:,} elements")
        containers = [
            child
            for parent in containers
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not containers:
            return
    raise Refusal("invalid", f"params: nested deeper than the limit of {MAX_DEPTH} levels")
