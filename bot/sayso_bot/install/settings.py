"""What a production install needs in its config."""

from collections.abc import Iterator, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import tomlkit

from sayso_adapters.config_file import parse
from sayso_adapters.linux.files import Entry
from sayso_bot.home.folder import SERVICE_USER, SYSTEM_CONFIG
from sayso_config.comments import closing_comments_kept_last
from sayso_config.editing import table
from sayso_config.loading import ADMIN_GROUP
from sayso_config.references import Keys
from sayso_config.schema import Config
from sayso_gate.permission import REDEEM

SOCKET = Path("/run/sayso/sayso.sock")
ALWAYS: dict[Keys, str] = {("server", "socket"): str(SOCKET), ("permission", "backend"): "os"}
_ADMINS = ("root", ADMIN_GROUP)
# The folder keeps agents out, since the config names ntfy topics, which are as good as keys.
FOLDER = Entry(SYSTEM_CONFIG.parent, 0o2770, _ADMINS, reader=SERVICE_USER)


def file(text: str) -> Entry:
    return Entry(SYSTEM_CONFIG, 0o664, _ADMINS, text.encode())


def starter() -> str:
    return for_production((files("sayso_config") / "starter.toml").read_text(), {})


def for_production(text: str, changes: Mapping[Keys, str]) -> str:
    """With its comments kept."""
    config, document = parse(text, SYSTEM_CONFIG), tomlkit.parse(text)
    with closing_comments_kept_last(document):
        for (*tables, key), value in {**changes, **ALWAYS}.items():
            table(document, *tables)[key] = value
        if not _roots(config):
            _add_helper(document, config)
    return tomlkit.dumps(document)


def _add_helper(document: dict[str, Any], config: Config) -> None:
    role, name = "redeemer", "elevation"
    while config.roles.get(role, (REDEEM,)) != (REDEEM,):
        role = f"root-{role}"
    while name in config.principals:
        name = f"root-{name}"
    table(document, "roles")[role] = [REDEEM]
    table(document, "principals")[name] = {"kind": "agent", "roles": [role], "os_user": "root"}


def _roots(config: Config) -> list[str]:
    return [name for name, entry in config.principals.items() if entry.os_user == "root"]


def gaps(config: Config) -> Iterator[str]:
    """What a config that was kept lacks."""
    if config.server.socket != SOCKET:
        yield f'for `sayso run --as`, set server.socket = "{SOCKET}"'
    if not any(REDEEM in config.capabilities_of(name) for name in _roots(config)):
        yield f'for `sayso run --as`, give a principal with os_user = "root" a role with {REDEEM}'
    if config.permission.backend != "os":
        yield 'for the kernel to enforce capabilities, set backend = "os" under [permission]'
