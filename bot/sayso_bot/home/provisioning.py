"""Sets a home up from what a container or a playbook gives it. Doing so twice changes nothing."""

import os
import re
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sayso_adapters.config_file import load
from sayso_bot.home import consents
from sayso_bot.home.folder import KEY_BYTES, Home, read_key
from sayso_bot.home.keys import fingerprint
from sayso_bot.home.opening import OpenHome, open_home
from sayso_config.errors import ConfigError
from sayso_config.files import write_new
from sayso_config.lint import nearest
from sayso_config.loading import read
from sayso_config.privilege import reaching
from sayso_config.references import references
from sayso_config.secrets import Secrets
from sayso_gate import auth, given_keys
from sayso_gate.core import Gate
from sayso_gate.link.consent import give
from sayso_gate.records import ApiKey, Secret
from sayso_gate.rotation import key_history

Warn = Callable[[str], None]


@dataclass(frozen=True, slots=True)
class Given:
    config: Path | None
    api_keys: Sequence[tuple[str, str]]  # a principal's name, and a reference
    gate_keys: dict[str, str]  # references, by "server" and "secrets"
    consent: bool
    ends_earlier_keys: bool = True

    def __bool__(self) -> bool:
        return bool(self.config or self.api_keys or self.gate_keys or self.consent)


async def provision(home: Home, given: Given, warn: Warn) -> AsyncIterator[str]:
    """Yields a sentence for each change."""
    if given.config:
        if not given.config.exists():
            raise ConfigError(f"--config {given.config}: there is no such file")
        load(given.config.resolve())
    api_keys = await read_api_keys(given.api_keys)
    gate_keys = {name: await _gate_key(name, each) for name, each in given.gate_keys.items()}
    is_new = not home.server_key_file.exists()
    home.make_folder()
    if given.config and _link_config(home, given.config.absolute()):
        yield f"The config is {given.config}."
    written = [name for name, key in gate_keys.items() if write_new(home.key_file(name), key)]
    home.create()
    async with open_home(home, offered_keys=gate_keys) as opened:
        if "secrets" in written:
            await _require_secrets_open(opened)
        if is_new:
            yield f"Created {home.path}."
        await _check_gate_keys(opened, gate_keys, warn)
        async for change in accept_keys(
            opened.gate, api_keys, warn, ends_earlier=given.ends_earlier_keys
        ):
            yield change
        if waiting := await consents.waiting(opened):
            names = ", ".join(each.target for each in waiting)
            if given.consent:
                await opened.gate.run(give, waiting)
                yield f"Switched on: {names}."
            else:
                warn(f"these stay off until you pass --consent or run `saysod consent`: {names}")
        for reference in references(opened.config):
            try:
                if reference.is_secret:
                    await opened.secrets.resolve(reference.text)
            except ConfigError as error:
                warn(f"{reference.setting}: {error}")


def _link_config(home: Home, config: Path) -> bool:
    """With a link, every later verb finds the config, and none needs to write it."""
    link = home.config_file
    if link.is_symlink() and link.readlink() == config:
        return False
    if not link.is_symlink() and link.exists() and link.samefile(config):
        return False
    if home.is_installed:
        raise ConfigError(f"--config: the installed gate reads {link}. Put your config there.")
    # A restore leaves a copy of the given config in its place.
    if not link.is_symlink() and link.exists() and read(link) != read(config.resolve()):
        raise ConfigError(f"--config: this home has its own, {link}. Move that away first.")
    with home.brief_lock():
        draft = link.with_name(f".{link.name}.link")
        draft.unlink(missing_ok=True)
        draft.symlink_to(config)
        draft.replace(link)
    return True


async def _resolve(option: str, reference: str) -> str:
    secrets = Secrets(Path.cwd())
    try:
        if not reference.startswith("file:"):
            return await secrets.resolve(reference)
        with reaching(_file_in(reference)) as file:
            return await secrets.resolve(f"file:{file}")  # under sudo, it may be root's alone
    except ConfigError as error:
        raise ConfigError(f"{option}: {error}") from None


def _file_in(reference: str) -> Path:
    # Path.expanduser raises for an unknown user, and this leaves a path that is missing.
    return Path(os.path.expanduser(reference.removeprefix("file:")))  # noqa: PTH111


async def read_api_keys(named: Sequence[tuple[str, str]]) -> dict[str, list[str]]:
    keys: dict[str, list[str]] = {}
    holders: dict[str, str] = {}
    for name, reference in named:
        key = await _resolve(f"--key {name}", reference)
        if not re.fullmatch(r"sayso_key_[0-9a-f]{64}", key):
            raise ConfigError(
                f"--key {name}: {reference} does not hold a key, which is sayso_key_ and 64 "
                'lower-case hex digits. `echo "sayso_key_$(openssl rand -hex 32)"` makes one.'
            )
        if holders.setdefault(key, name) != name:
            raise ConfigError(f"--key {name}: {holders[key]} has the same key. Give each its own.")
        keys.setdefault(name, []).append(key)
    return keys


async def _gate_key(name: str, reference: str) -> bytes:
    with suppress(ConfigError, OSError):  # a copy of another home's key file
        if reference.startswith("file:"):
            key = read_key(_file_in(reference))
            if not key.isascii():  # or it is some text of that length, and not random
                return key
    digits = await _resolve(f"--{name}-key", reference)
    if not re.fullmatch(rf"[0-9a-fA-F]{{{2 * KEY_BYTES}}}", digits):
        raise ConfigError(
            f"--{name}-key: {reference} holds neither 64 hex digits nor a copy of {name}.key. "
            "`openssl rand -hex 32` makes a key."
        )
    return bytes.fromhex(digits)


async def _require_secrets_open(opened: OpenHome) -> None:
    """For a new home on an old store. A wrong key is not kept, so the right one can follow."""
    stored = await opened.store.state.all(Secret)
    for secret in stored:
        with suppress(ConfigError):
            await opened.secrets.resolve(f"secret:{secret.name}")
            return
    if stored:
        opened.home.secrets_key_file.unlink()
        raise ConfigError(
            "--secrets-key opens none of the store's secrets. Give the key that does."
        )


async def _check_gate_keys(opened: OpenHome, keys: dict[str, bytes], warn: Warn) -> None:
    history = await key_history(opened.store.state)
    for name, key in keys.items():
        file = opened.home.key_file(name)
        if fingerprint(key) in history.get(name, [])[:-1]:
            warn(f"--{name}-key names a key that has been rotated. Put {file} in its place.")
        elif key != read_key(file):
            raise ConfigError(
                f"--{name}-key is not the key in {file}. "
                f"Only `saysod rotate {name}` replaces that safely."
            )


async def accept_keys(
    gate: Gate, keys: dict[str, list[str]], warn: Warn, *, ends_earlier: bool
) -> AsyncIterator[str]:
    principals = gate.rules.principals
    for name in keys.keys() - principals.keys():
        raise ConfigError(
            f"--key {name}: that name is not under [principals]; {nearest(name, principals)}"
        )
    given = [(principals[name], theirs) for name, theirs in keys.items()]
    results = (
        await gate.run(given_keys.accept_all, given, ends_earlier=ends_earlier) if given else []
    )
    for (name, theirs), (added, revoked) in zip(keys.items(), results, strict=True):
        for key in added:
            yield f"Added the key {key.id} for {name}."
        for key in revoked:
            yield f"Revoked {key.id}, which was given for {name} before."
        for each in theirs:
            stored = await gate.store.state.get(ApiKey, auth.hash_secret(each))
            if stored and not stored.is_live(gate.store.now()):
                warn(f"--key {name}: that key has ended, and stays so. Give {name} a new one.")
