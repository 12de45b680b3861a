"""The plan for a production install."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from sayso_adapters.config_file import load, parse
from sayso_adapters.linux import accounts, sync
from sayso_adapters.linux.accounts import AddGroup, AddUser
from sayso_adapters.linux.elevation import CODE, helper_files
from sayso_adapters.linux.files import Entry
from sayso_bot.home.folder import SERVICE_USER, SYSTEM_CONFIG, SYSTEM_HOME, SYSTEM_UNIT
from sayso_bot.install import enforcing, moving, service, settings, units
from sayso_bot.install.code import Code
from sayso_bot.install.settings import SOCKET
from sayso_bot.install.steps import Do, Step
from sayso_bot.install.trial import Inventory, Trial
from sayso_config.errors import ConfigError
from sayso_config.loading import ADMIN_GROUP
from sayso_config.schema import Config

_SERVICE = (SERVICE_USER, SERVICE_USER)
_FIRST_FREE_PORT = 1024


@dataclass(frozen=True, slots=True)
class Plan:
    steps: list[Step]
    notes: list[str]  # for when it is done


def plan(code: Code, trial: Trial | None) -> Plan:
    steps: list[Step] = [*_accounts()]
    if SYSTEM_HOME.exists() and (steps or SYSTEM_HOME.owner() != SERVICE_USER):
        raise ConfigError(f"{SYSTEM_HOME} exists, and no install made it. Move it away first.")
    steps += code.steps
    notes: list[str] = []
    # The unit is written last, so an install that was cut short still counts as the first.
    first_config: Config | None = None
    if trial and not moving.has_arrived(trial):
        inventory = Inventory.of(trial)
        text = settings.for_production(inventory.text, inventory.changes)
        first_config = parse(text, trial.home.config_file)
        _require_free_ports(first_config)
        steps += moving.steps(inventory, settings.file(text), code.programs / "python")
        notes = [*inventory.notes, *_what_changes(inventory)]
    else:
        if trial and moving.note_of(trial):
            steps.append(moving.last_step(trial))
        starter = settings.starter()
        if not SYSTEM_UNIT.exists():
            is_kept = SYSTEM_CONFIG.exists()
            first_config = load(SYSTEM_CONFIG) if is_kept else parse(starter, SYSTEM_CONFIG)
        file = replace(settings.file(starter), keep=True)
        steps += _missing(Entry(SYSTEM_HOME, 0o700, _SERVICE), settings.FOLDER, file)
    steps += [*_missing(Entry(SOCKET.parent, 0o755, _SERVICE)), *_helper(code)]
    if first_config:
        steps += _enforcement(first_config)
    unit = units.system_unit(code.programs / "saysod", code.trees)
    steps += _missing(Entry(SYSTEM_UNIT, 0o644, content=unit))
    if steps:
        steps += service.systemctl("daemon-reload", "enable sayso", "restart sayso")
    return Plan(steps, notes)


def _missing(*entries: Entry) -> list[Step]:
    return [entry for entry in entries if not entry.is_in_place()]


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


def _enforcement(config: Config) -> list[Step]:
    """Root makes these first grants itself, since nobody is in any of the groups yet."""
    if config.permission.backend != "os":
        return []
    host = accounts.existing()
    ours = accounts.created(host)
    for each in (host, ours):
        each.groups.setdefault(ADMIN_GROUP, -1)  # an earlier step makes it
    return enforcing.steps(sync.plan(config, host, ours), SYSTEM_CONFIG)


def _require_free_ports(config: Config) -> None:
    for address in config.listeners:
        if 0 < address.port < _FIRST_FREE_PORT:
            raise ConfigError(
                f"The trial listens on {address}, and the service user cannot use a port below "
                f"{_FIRST_FREE_PORT}. Choose a higher one first, behind a reverse proxy if need be."
            )


def _what_changes(inventory: Inventory) -> Iterator[str]:
    home = inventory.trial.home
    server = parse(inventory.text, home.config_file).server
    yield (
        f"The gate is still at {server.url}, and every API key, profile and hook works as before. "
        "A hook runs the sayso that installed it, so keep that one installed."
    )
    if server.socket and server.socket != SOCKET:
        yield (
            f"The socket has moved. Wherever SAYSO_URL or a profile says "
            f"unix:{home.path / server.socket}, write unix:{SOCKET}."
        )
    if inventory.store is None:
        yield (
            "The store stays in PostgreSQL. Change its password, which an agent may have read, "
            "and give any other replica the new config."
        )
    yield (
        "Run saysod's verbs with sudo from now on. `saysod start` runs without it, and needs a "
        "key from `sudo saysod key issue NAME` in SAYSO_APPROVER_KEY, for a person with cap-admin."
    )
    yield (
        "An agent could read the trial's files. If that matters, look over the config and "
        "`sudo saysod key list`, and run `sudo saysod rotate server` and `rotate secrets`."
    )


def _helper(code: Code) -> list[Step]:
    """Its modules are one step, or they would bury the lines of the plan that need reading."""
    modules: list[Entry] = []
    others: list[Entry] = []
    for path, content, mode in helper_files(code.python, SOCKET, SERVICE_USER):
        validate = _visudo if path.parent.name == "sudoers.d" else None
        entry = Entry(path, mode, content=content, validate=validate)
        (modules if path.is_relative_to(CODE) else others).append(entry)
    if due := _missing(*modules):
        due = [Do(f"copy the code of `sayso run --as` to {CODE}", partial(_apply_all, due))]
    return [*due, *_missing(*others)]


def _apply_all(steps: list[Step]) -> None:
    for step in steps:
        step.apply()


def _visudo(draft: Path) -> None:
    accounts.run("visudo", "--check", "--file", str(draft))
