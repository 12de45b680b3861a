"""Replaces server.key or secrets.key. `keys.py` says why that is safe to cut short."""

import secrets
from functools import partial

from sayso_bot.home import vault
from sayso_bot.home.folder import KEY_BYTES, KEY_NAMES, read_key
from sayso_bot.home.keys import fingerprint, write_key
from sayso_bot.home.opening import OpenHome
from sayso_bot.home.replicas import keys_hash
from sayso_config.errors import ConfigError
from sayso_gate.history import Filter, Readable
from sayso_gate.principal import OPERATOR
from sayso_gate.rotation import Rotation, rotate_secrets, rotate_server

_PAGE = 200


async def rotate(opened: OpenHome, name: str) -> None:
    home, gate, store = opened.home, opened.gate, opened.store
    with home.brief_lock("rotation"):
        # A rotation that was killed may still be committing, and its key must not be overwritten.
        async with store.engine.transaction():
            pass
        await store.require_current()
        before = {each: read_key(home.key_file(each)) for each in KEY_NAMES}
        old, new = before[name], secrets.token_bytes(KEY_BYTES)
        _write_beside(opened, name, old, new)
        hashes = keys_hash(*before.values()), keys_hash(*(before | {name: new}).values())
        rotation = Rotation(
            name, fingerprint(old), fingerprint(new), hashes if store.engine.is_shared else None
        )
        if name == "server":
            await gate.run(rotate_server, rotation, await _unknown_sends(opened))
        else:
            await gate.run(rotate_secrets, rotation, partial(vault.resealed, home, new))
        await store.require_current()  # which puts the new key in place
    store.engine.note_erasure()
    await store.engine.clear_log()


def _write_beside(opened: OpenHome, name: str, old: bytes, new: bytes) -> None:
    home, file = opened.home, opened.home.key_file(name)
    try:
        with home.brief_lock():
            write_key(home, file, old)  # if it cannot be replaced, this is the time to find out
            write_key(home, home.next_key_file(name), new)
    except OSError as error:
        raise ConfigError(
            f"Nothing was rotated, because {file} cannot be replaced: {error.strerror}."
        ) from None


async def _unknown_sends(opened: OpenHome) -> list[str]:
    """Their cards have a button too."""
    everything = Readable(OPERATOR, is_approver=True, hidden_actions=(), is_human=True)
    search = partial(opened.store.history.requests, everything, Filter(unknown_send=True))
    page = await search(limit=_PAGE)
    found = [request.id for request in page.requests]
    while page.next:
        page = await search(limit=_PAGE, before=page.next)
        found += [request.id for request in page.requests]
    return found
