"""Moves a trial into the system's home.

The trial is shut, copied into a draft, and checked there. One rename then makes the draft the
system's home. Only after that are the trial's files deleted: an agent can read them, and they hold
the same keys. Until that rename a failure leaves the trial as it was.
"""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from msgspec import json

from sayso_adapters.config_file import parse
from sayso_adapters.linux.files import Entry
from sayso_bot.home import served
from sayso_bot.home.folder import SERVICE_USER, SYSTEM_CONFIG, SYSTEM_HOME, Home
from sayso_bot.install import personal, service, settings
from sayso_bot.install.steps import Do, Step
from sayso_bot.install.trial import Inventory, Trial
from sayso_config.errors import ConfigError
from sayso_config.files import sync, write_whole
from sayso_config.loading import read

DRAFT = Home(SYSTEM_HOME.with_name(".sayso-moving"))
# A copy of the trial's note. It shows a later run that the rename has happened.
_ARRIVED = "moved-from"
_LEFT_BEHIND = ("serve.lock", "rotation.lock", "reload.json")


def is_system_home_free() -> bool:
    return not (SYSTEM_HOME.exists() and any(SYSTEM_HOME.iterdir()))


def note_of(trial: Trial) -> bytes | None:
    """While a move is under way it lists the files to delete. Afterwards it is empty."""
    with trial.as_owner(), suppress(FileNotFoundError):
        return trial.home.moved_note.read_bytes()
    return None


def has_arrived(trial: Trial) -> bool:
    note, copy = note_of(trial), SYSTEM_HOME / _ARRIVED
    return note == b"" or (copy.is_file() and copy.read_bytes() == note)


def steps(inventory: Inventory, config: Entry, python: Path) -> Iterator[Step]:
    trial = inventory.trial
    if not is_system_home_free():
        raise ConfigError(
            f"{SYSTEM_HOME} already holds a gate, and {trial.home.path} would replace it. If you "
            "do not need it, run `sudo saysod uninstall --delete-data` first."
        )
    changes = "".join(
        f'\n    set {".".join(keys)} = "{value}"'
        for keys, value in (inventory.changes | settings.ALWAYS).items()
    )
    yield Do(
        f"stop the trial in {trial.home.path}, copy its keys, secrets and history to "
        f"{SYSTEM_HOME} and its config to {SYSTEM_CONFIG}, and check the copy{changes}",
        partial(_move, inventory, config, python),
    )
    yield last_step(trial)


def last_step(trial: Trial) -> Step:
    return Do(
        f"delete the trial's own files in {trial.home.path}, since an agent can read them",
        partial(_clear, trial),
    )


def _move(inventory: Inventory, config: Entry, python: Path) -> None:
    trial, home = inventory.trial, inventory.trial.home
    with ExitStack() as stack:
        with trial.as_owner():
            service.stop(home)
            stack.enter_context(home.reserved(alone=True))
            home.require_restored()
            if read(home.config_file) != inventory.text:
                raise ConfigError(f"{home.config_file} has just changed. Run this again.")
            served.recall(home)  # which reads what an earlier release left in the lock file
            own = dict(inventory.own_files())
            note = json.encode([str(path) for path in _to_delete(inventory, own)])
            write_whole(home.moved_note, note)
        try:
            _draft(inventory, own, config, note)
            _check(inventory, python)
            _put_config(config)
            DRAFT.path.rename(SYSTEM_HOME)
        except BaseException:
            if DRAFT.path.exists() or is_system_home_free():
                shutil.rmtree(DRAFT.path, ignore_errors=True)
                with trial.as_owner():
                    home.moved_note.unlink()
            raise
        sync(SYSTEM_HOME.parent)


def _to_delete(inventory: Inventory, own: dict[str, Path]) -> Iterator[Path]:
    home = inventory.trial.home
    yield from personal.unit_files(Path(inventory.trial.owner.pw_dir), home)
    named = [path for path in inventory.files.values() if path.is_relative_to(home.path)]
    yield from (path for path in (*own.values(), *named) if path not in inventory.public)
    yield from (home.config_file, *(home.path / name for name in _LEFT_BEHIND))


def _draft(inventory: Inventory, own: dict[str, Path], config: Entry, note: bytes) -> None:
    shutil.rmtree(DRAFT.path, ignore_errors=True)  # that of a move that was killed
    DRAFT.path.mkdir(mode=0o700)
    for name, path in (inventory.files | own).items():
        copy = DRAFT.path / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        with inventory.trial.as_owner():
            source = path.open("rb")
        with source, copy.open("wb") as target:
            shutil.copyfileobj(source, target)
            status = os.fstat(source.fileno())
        os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))  # markers go by their age
    for name, value in inventory.values.items():
        (DRAFT.path / name).write_bytes(os.fsencode(f"{value}\n"))
    (DRAFT.path / _ARRIVED).write_bytes(note)
    DRAFT.config_file.write_bytes(config.content or b"")
    for path in (*DRAFT.path.rglob("*"), DRAFT.path):  # the folder last, so nobody is in it yet
        shutil.chown(path, SERVICE_USER, SERVICE_USER)
        sync(path)


def _check(inventory: Inventory, python: Path) -> None:
    """The installed code opens the copy, as the service user, just as the service will."""
    before = parse(inventory.text, inventory.trial.home.config_file).needing_consent
    done = subprocess.run(
        [python, "-I", "-m", "sayso_bot.install.arriving", DRAFT.path],
        input=json.encode({name: table.definition for name, table in before.items()}),
        capture_output=True,
        cwd="/",
        env={},
        user=SERVICE_USER,
        group=SERVICE_USER,
        extra_groups=[],
    )
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()
        raise ConfigError(
            f"The copy did not pass its check: {said.replace(str(DRAFT.path), '(the copy)')}\n"
            "The trial is stopped, and otherwise as it was. `saysod doctor` there may say more."
        )
    DRAFT.config_file.unlink()


def _put_config(config: Entry) -> None:
    settings.FOLDER.apply()
    worthless = (config.content, settings.starter().encode())
    if SYSTEM_CONFIG.exists() and SYSTEM_CONFIG.read_bytes() not in worthless:
        SYSTEM_CONFIG.rename(f"{SYSTEM_CONFIG}.before-{datetime.now(UTC):%Y%m%d-%H%M%S}")
    config.apply()


def _clear(trial: Trial) -> None:
    with trial.as_owner():
        note = trial.home.moved_note
        for name in json.decode(note.read_bytes(), type=list[str]):
            Path(name).unlink(missing_ok=True)
        for folder in trial.home.path.glob("before-restore-*"):
            with suppress(OSError):
                folder.rmdir()
        write_whole(note, b"")
    (SYSTEM_HOME / _ARRIVED).unlink(missing_ok=True)
