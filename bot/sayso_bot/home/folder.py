"""The folder that holds one gate: its config, its keys and its store."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sayso_config.errors import ConfigError
from sayso_config.files import locked, write_new

SERVICE_USER = "sayso"
SYSTEM_HOME = Path("/var/lib/sayso")
# Outside the home: the service owns that folder, and so could replace any file in it.
SYSTEM_CONFIG = Path("/etc/saysod/sayso.toml")
SYSTEM_UNIT = Path("/etc/systemd/system/sayso.service")
KEY_BYTES = 32
KEY_NAMES = ("server", "secrets")


class Running(NamedTuple):
    pid: int | None
    verb: str


@dataclass(frozen=True, slots=True)
class Home:
    path: Path

    @property
    def is_installed(self) -> bool:
        """Whether this is the home that `saysod install` made."""
        return SYSTEM_CONFIG.parent.exists() and self.path.resolve() == SYSTEM_HOME.resolve()

    @property
    def config_file(self) -> Path:
        return SYSTEM_CONFIG if self.is_installed else self.path / "sayso.toml"

    def key_file(self, name: str) -> Path:
        return self.path / f"{name}.key"

    def next_key_file(self, name: str) -> Path:
        """Holds the new key while a rotation is under way."""
        return self.path / f"{name}.key.next"

    @property
    def server_key_file(self) -> Path:
        return self.key_file("server")

    @property
    def secrets_key_file(self) -> Path:
        return self.key_file("secrets")

    @property
    def reload_report(self) -> Path:
        return self.path / "reload.json"

    @property
    def lock_file(self) -> Path:
        return self.path / "serve.lock"

    @property
    def unfinished_restore(self) -> Path:
        """While it exists, nothing opens the home. It is empty until files begin to move."""
        return self.path / "restore.unfinished"

    @property
    def moved_note(self) -> Path:
        """It shuts a trial that goes to production. It is empty once that is done."""
        return self.path / "moved-to-production"

    def served_marker(self, store_file: str = "sayso.db") -> Path:
        """It outlives a store that is lost, which must not be taken for a new one."""
        return self.path / f"{store_file}.served"

    def make_folder(self) -> None:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self.path.chmod(0o700)
        except OSError as error:
            raise ConfigError(
                f"{self.path} cannot be the gate's home: {error.strerror}. It must be a writable "
                "folder of this user's own. On a shared volume, name a folder inside it."
            ) from None

    def create(self) -> bool:
        """Makes what a new home lacks, and changes no file. Returns whether the config is new."""
        from importlib.resources import files  # slow, and every verb loads this module

        self.make_folder()
        with self.in_use():
            if not (self.lock_file.exists() or self.served_marker().exists()):
                make_key(self.server_key_file)
                make_key(self.secrets_key_file)
            starter = (files("sayso_config") / "starter.toml").read_bytes()
            return not self.is_installed and write_new(self.config_file, starter)

    @contextmanager
    def in_use(self, *, alone: bool = False) -> Iterator[None]:
        """Held by whatever has the store or the keys open."""
        with self.reserved(alone=alone):
            self.require_restored()
            self._require_not_moved()
            yield

    @contextmanager
    def reserved(self, *, alone: bool) -> Iterator[None]:
        """The kernel drops these locks with the process, so a crash leaves nothing to clean up."""
        if alone:
            self.require_not_served()
        with ExitStack() as stack:
            try:
                how = fcntl.LOCK_EX if alone else fcntl.LOCK_SH
                stack.enter_context(locked(self.path, how | fcntl.LOCK_NB))
            except FileNotFoundError:
                raise ConfigError(
                    f"{self.config_file}: there is no such file; `saysod init` creates it"
                ) from None
            except BlockingIOError:
                other = "another saysod command" if alone else "a restore or a store copy"
                raise ConfigError(
                    f"{self.path} is in use by {other}. Try again when that has ended."
                ) from None
            yield

    def _require_not_moved(self) -> None:
        note = self.moved_note
        if note.exists() and note.stat().st_size:
            raise ConfigError(
                f"The move of {self.path} to production did not finish. "
                f"Run `sudo saysod install --from {self.path}` again."
            )
        if note.exists():
            raise ConfigError(
                f"This gate has moved to {SYSTEM_HOME}, so run saysod with sudo. "
                f"To start a new trial here, delete {note}."
            )

    def require_restored(self) -> None:
        flag = self.unfinished_restore
        if flag.exists():
            way_out = "" if flag.stat().st_size else f" or, to start with nothing, delete {flag}"
            raise ConfigError(
                f"A restore into {self.path} did not finish. "
                f"Run `saysod restore` again with a whole backup{way_out}."
            )

    @contextmanager
    def serving(self, verb: str) -> Iterator[None]:
        with self.lock_file.open("a+") as lock:
            self.give_to_owner(self.lock_file)
            try:
                with self.brief_lock():  # so that nobody reads, and signals, the last service's pid
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    lock.truncate(0)
                    print(os.getpid(), verb, file=lock, flush=True)
            except BlockingIOError:
                raise self._already_served() from None
            yield

    def require_not_served(self) -> None:
        if self.running():
            raise self._already_served()

    def _already_served(self) -> ConfigError:
        return ConfigError(
            f"{self.path} is already being served by process {self.serving_pid()}; "
            "stop that one first"
        )

    def running(self) -> Running | None:
        """The process that serves this home."""
        with suppress(FileNotFoundError), self.lock_file.open() as lock, self.brief_lock():
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                pid, verb, *_ = [*lock.read().split(), "serve", "serve"]
                return Running(int(pid) if pid.isdecimal() else None, verb)
        return None

    def serving_pid(self) -> int | None:
        running = self.running()
        return running.pid if running else None

    @contextmanager
    def brief_lock(self, name: str = "brief") -> Iterator[None]:
        """For a short step that two processes must not take at once."""
        path = self.path / f"{name}.lock"
        with suppress(FileExistsError):
            path.touch(mode=0o600, exist_ok=False)
            self.give_to_owner(path)
        with locked(path):
            yield

    def give_to_owner(self, path: Path) -> None:
        """Root may work in a person's home, and that person's own commands must go on working."""
        if os.geteuid() == 0:
            status = self.path.stat()
            os.chown(path, status.st_uid, status.st_gid, follow_symlinks=False)


def make_key(path: Path) -> None:
    if not path.exists():
        write_new(path, secrets.token_bytes(KEY_BYTES))


def read_key(path: Path) -> bytes:
    fix = (
        "Put it back from a backup's keys/ folder. If there is none, "
        f"`head -c {KEY_BYTES} /dev/urandom > {path}` makes a new key, "
        "under which earlier tokens or secrets do not work."
    )
    try:
        key = path.read_bytes()
    except FileNotFoundError:
        raise ConfigError(f"{path} is missing. {fix}") from None
    if len(key) != KEY_BYTES:
        raise ConfigError(f"{path} is damaged: a key is {KEY_BYTES} bytes. {fix}")
    return key
