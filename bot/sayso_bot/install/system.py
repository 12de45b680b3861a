"""The plan for a production install."""

import sys
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

import tomlkit

from sayso_adapters.config_file import load
from sayso_adapters.linux import accounts, code_guard
from sayso_adapters.linux.accounts import AddGroup, AddUser
from sayso_adapters.linux.elevation import helper_files
from sayso_adapters.linux.files import Entry
from sayso_bot.home.folder import SERVICE_USER, SYSTEM_CONFIG, SYSTEM_HOME
from sayso_bot.install import units
from sayso_config.comments import closing_comments_kept_last
from sayso_config.editing import table
from sayso_config.errors import ConfigError
from sayso_config.loading import ADMIN_GROUP
from sayso_gate.permission import REDEEM

SOCKET = Path("/run/sayso/sayso.sock")
UNIT = Path("/etc/systemd/system/sayso.service")
START = "systemctl daemon-reload && systemctl enable --now sayso"


def plan(saysod: Path) -> list[AddGroup | AddUser | Entry]:
    code = code_guard.own_code()
    code_guard.require_guarded(code)
    steps = list(_accounts())
    if SYSTEM_HOME.exists() and (steps or SYSTEM_HOME.owner() != SERVICE_USER):
        raise ConfigError(f"{SYSTEM_HOME} exists, and no install made it. Move it away first.")
    return [*steps, *(entry for entry in _layout(saysod, code) if not entry.is_in_place())]


def gaps() -> Iterator[str]:
    """What a config that was kept lacks for the helper to work."""
    config = load(SYSTEM_CONFIG)
    if config.server.socket != SOCKET:
        yield f'set server.socket = "{SOCKET}"'
    roots = [name for name, entry in config.principals.items() if entry.os_user == "root"]
    if not any(REDEEM in config.capabilities_of(name) for name in roots):
        yield f'add a principal with os_user = "root" and a role that holds {REDEEM}'


def starter_config() -> bytes:
    document = tomlkit.parse((files("sayso_config") / "starter.toml").read_text())
    with closing_comments_kept_last(document):
        table(document, "server")["socket"] = str(SOCKET)
        table(document, "roles")["redeemer"] = [REDEEM]
        helper = {"kind": "agent", "roles": ["redeemer"], "os_user": "root"}
        table(document, "principals")["elevation"] = helper
    return tomlkit.dumps(document).encode()


def _accounts() -> Iterator[AddGroup | AddUser]:
    host = accounts.existing()
    ours = accounts.created(host)
    for kind, step, there, made in (
        ("group", AddGroup(ADMIN_GROUP), host.groups, ours.groups),
        ("user", AddUser(SERVICE_USER, SYSTEM_HOME), host.users, ours.users),
    ):
        if step.name not in there:
            yield step
        elif step.name not in made:
            raise ConfigError(
                f"The {kind} {step.name} exists, and sayso did not create it. Rename or remove it."
            )


def _layout(saysod: Path, code: list[Path]) -> Iterator[Entry]:
    service, admins = (SERVICE_USER, SERVICE_USER), ("root", ADMIN_GROUP)
    yield Entry(SYSTEM_HOME, 0o700, service)
    yield Entry(SOCKET.parent, 0o755, service)
    # The folder keeps agents out, since the config names ntfy topics, which are as good as keys.
    yield Entry(SYSTEM_CONFIG.parent, 0o2770, admins, reader=SERVICE_USER)
    yield Entry(SYSTEM_CONFIG, 0o664, admins, starter_config(), keep=True)
    yield Entry(UNIT, 0o644, content=units.system_unit(saysod, code))
    for path, content, mode in helper_files(Path(sys.executable), SOCKET, SERVICE_USER):
        validate = _visudo if path.parent.name == "sudoers.d" else None
        yield Entry(path, mode, content=content, validate=validate)


def _visudo(draft: Path) -> None:
    accounts.run("visudo", "--check", "--file", str(draft))
