"""Erases a request's secrets once it can no longer be spent. The rest of it stays readable."""

from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Any, NamedTuple

from msgspec import json
from msgspec.structs import replace

from sayso_gate.action import Action, Params
from sayso_gate.approval.ending import expire_if_overdue
from sayso_gate.detection.eraser import Eraser
from sayso_gate.kinds import kind_of
from sayso_gate.records import Alias, Request, Status
from sayso_gate.transaction import Transaction

# A record of up to this many characters is looked through as it is stored, so that one with no
# secret needs no more work. A larger one is looked through later, away from the write lock.
SMALL = 4096
_AT_ONCE = datetime.fromtimestamp(0, UTC)  # even if a clock that ran ahead ended it
_FREE_TEXT = ("agent_reasoning", "context")  # in an alias's echo
_RESULT_KEPT = timedelta(days=1)  # it may be the agent's only copy of a token that it asked for
_ANSWER_KEPT = timedelta(hours=1)  # so that an agent which was away still gets it as it was typed
_MOST_REMEMBERED = 4096
_known_plain: set[bytes] = set()  # hashes


class Copies(NamedTuple):
    """The records that hold one request's text."""

    request: Request
    aliases: list[Alias]


def may_hold_secrets(request: Request, size: int) -> bool:
    if not request.is_unchecked:
        return _result_due_at(request) is not None
    if size > SMALL:
        return True
    texts: list[Any] = []
    request.with_text(lambda action: action.params, texts.append)
    return not _are_plain([request.action, request.unedited], list(filter(None, texts)))


def _are_plain(actions: list[Action | None], texts: list[Any]) -> bool:
    """Remembers a yes, since a request is stored again at each step, mostly with the same text."""
    key = sha256(json.encode([actions, texts])).digest()
    if key not in _known_plain:
        eraser = Eraser()
        for text in texts:
            eraser.values(text)
        for action in filter(None, actions):
            kind_of(action).without_secrets(action.params, eraser)
        if eraser.has_erased:
            return False
        if len(_known_plain) >= _MOST_REMEMBERED:
            _known_plain.clear()
        _known_plain.add(key)
    return True


def echo_may_hold_secrets(echo: Params, request: Request) -> bool:
    if not any(field in echo for field in _FREE_TEXT):
        return False
    return (
        request.secrets_erased
        or may_hold_secrets(request, len(json.encode(request)))
        or len(json.encode(echo)) > SMALL
        or _has_secrets(echo)
    )


def due_at(request: Request) -> datetime | None:
    """When its secrets are of no more use. A send needs them until its outcome is known."""
    if request.ended_at and (request.is_queued or request.needs_a_person):
        return None
    if request.status is Status.ANSWERED and request.ended_at:
        return request.ended_at + _ANSWER_KEPT
    return request.open_until or _result_due_at(request) or _AT_ONCE


def _result_due_at(request: Request) -> datetime | None:
    """Set once the secrets in a send's result are the only ones left."""
    send = request.send
    if request.is_unchecked or not (send and send.result_has_secrets and send.deadline):
        return None
    return send.deadline + _RESULT_KEPT


def without_secrets(copies: Copies) -> Copies:
    """This takes a while for a large request, so it runs apart from any transaction."""
    request, eraser = copies.request, Eraser()
    if request.is_unchecked:
        request = _less_own_secrets(request, eraser)
    elif request.send and request.send.result_has_secrets:
        request = _with_result(request, eraser.values(request.send.result))
    if request is not copies.request:
        was_erased = request.secrets_erased or eraser.has_erased
        request = replace(request, secrets_erased=was_erased, checked_version=request.version)
    return Copies(request, [_checked(alias, request) for alias in copies.aliases])


def without_any_secret(request: Request) -> Request:
    """For a copy that leaves the gate. A send's result loses its own secrets too."""
    eraser = Eraser()
    less = _less_own_secrets(request, eraser)
    less = _with_result(less, less.send and eraser.values(less.send.result))
    claims = {
        name: eraser.values(getattr(less, name)) for name in ("session", "project", "subagent")
    }
    return replace(less, secrets_erased=request.secrets_erased or eraser.has_erased, **claims)


async def store_erased(tx: Transaction, pairs: list[tuple[Copies, Copies]]) -> None:
    """Puts each second in place of its first. What has changed since it was read stays due."""
    for read, erased in pairs:
        due = due_at(read.request)
        if not due or due > tx.now or await tx.state.get(Request, read.request.id) != read.request:
            continue
        # Nobody may decide on what is left of it, even if the clock goes back.
        await expire_if_overdue(tx, tx.save(erased.request))
        for before, after in zip(read.aliases, erased.aliases, strict=True):
            if await tx.state.get(Alias, before.id) == before:
                tx.save(after)


def _less_own_secrets(request: Request, eraser: Eraser) -> Request:
    """A send's result loses only its copies of them."""
    less = (
        _with_result(request, None)
        .with_text(
            lambda action: kind_of(action).without_secrets(action.params, eraser), eraser.values
        )
        .with_text(lambda action: eraser.copies(action.params, words_too=False), eraser.copies)
    )
    result = request.send and eraser.copies(request.send.result)
    return _with_result(less, result, has_secrets=_has_secrets(result))


def _with_result(request: Request, result: Any, *, has_secrets: bool = False) -> Request:
    send = request.send and replace(request.send, result=result, result_has_secrets=has_secrets)
    return replace(request, send=send)


def _checked(alias: Alias, request: Request) -> Alias:
    """An echo is of use only while it is exact, and it may repeat the request's secrets."""
    echo = alias.echo
    if request.secrets_erased or _has_secrets(echo):
        echo = {field: value for field, value in echo.items() if field not in _FREE_TEXT}
    return replace(alias, echo=echo, may_hold_secrets=False)


def _has_secrets(value: Any) -> bool:
    eraser = Eraser()
    eraser.values(value)
    return eraser.has_erased
