"""The folder that holds one gate: its config, its keys and its store."""

import fcntl
import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from sayso_config.errors import ConfigError

SERVICE_USER = "sayso"
SYSTEM_HOME = Path("/var/lib/sayso")
# Outside the home: the service owns that folder, and so could replace any file in it.
SYSTEM_CONFIG = Path("/etc/saysod/sayso.toml")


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

    @property
    def server_key_file(self) -> Path:
        return self.path / "server.key"

    @property
    def secrets_key_file(self) -> Path:
        return self.path / "secrets.key"

    @property
    def reload_report(self) -> Path:
        return self.path / "reload.json"

    def served_marker(self, store_file: str) -> Path:
        """It outlives a store that is lost, which must not be taken for a new one."""
        return self.path / f"{store_file}.served"

    @property
    def _lock_file(self) -> Path:
        return self.path / "serve.lock"

    def create(self) -> bool:
        """Makes what is missing and changes no file. Returns whether the config is new."""
        self.path.mkdir(parents=True, exist_ok=True)
        self.path.chmod(0o700)
        key_file(self.server_key_file)
        key_file(self.secrets_key_file)
        starter = (files("sayso_config") / "starter.toml").read_bytes()
        return not self.is_installed and _create(self.config_file, starter)

    def server_key(self) -> bytes:
        return key_file(self.server_key_file)

    @contextmanager
    def serving(self) -> Iterator[None]:
        """The kernel drops this lock with the process, so a crash leaves nothing to clean up."""
        with self._lock_file.open("a+") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise ConfigError(
                    f"{self.path} is already being served by process {self.serving_pid()}; "
                    "stop that one first"
                ) from None
            lock.truncate(0)
            print(os.getpid(), file=lock, flush=True)
            yield

    def serving_pid(self) -> int | None:
        with suppress(FileNotFoundError), self._lock_file.open() as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return int(lock.read() or 0) or None
        return None


def key_file(path: Path) -> bytes:
    """Reads a 32-byte key, which is made at first use."""
    if not path.exists():
        _create(path, secrets.token_bytes(32))
    key = path.read_bytes()
    if len(key) != 32:
        raise ConfigError(f"{path} is damaged: a key is 32 bytes. Restore it from a backup.")
    return key


def _create(path: Path, content: bytes) -> bool:
    """Writes a private file whole, unless one is there."""
    with tempfile.NamedTemporaryFile(dir=path.parent) as draft:
        draft.write(content)
        draft.flush()
        os.fsync(draft.fileno())
        try:
            os.link(draft.name, path)
        except FileExistsError:
            return False
    return True
