"""A trial's home, and what has to go with it when it moves to production.

Its owner, and so any agent of theirs, can have put a link to any file there. So root reads and
deletes only with that owner's rights.
"""

import os
import pwd
import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from sayso_adapters.config_file import parse
from sayso_bot.home.folder import Home
from sayso_bot.install.enforcing import sudo_user
from sayso_config.errors import ConfigError
from sayso_config.loading import read
from sayso_config.privilege import working_as
from sayso_config.references import Keys, Reference, references

_CLOSED_TO_THE_SERVICE = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")  # by its unit
_STORE_URL: Keys = ("store", "url")


def usual_home(own: Home) -> Home:
    """Under sudo, the trial is that of whoever ran it."""
    if (name := sudo_user()) and "SAYSO_HOME" not in os.environ:
        return Home(Path(pwd.getpwnam(name).pw_dir, ".local/share/sayso"))
    return own


@dataclass(frozen=True, slots=True)
class Trial:
    home: Home
    owner: pwd.struct_passwd

    @classmethod
    def at(cls, path: Path) -> "Trial":
        if Home(path).is_installed:
            raise ConfigError(f"--from: {path} is the installed gate, not a trial. Leave it out.")
        try:
            return cls(Home(path.resolve()), pwd.getpwuid(path.stat().st_uid))
        except FileNotFoundError:
            raise ConfigError(f"--from: there is no folder {path}.") from None
        except KeyError:
            raise ConfigError(f"{path} belongs to no user of this machine.") from None

    def as_owner(self) -> AbstractContextManager[None]:
        return working_as(self.owner.pw_name)


@dataclass(slots=True)
class Inventory:
    """What the trial's config refers to, and how the service will reach each of those."""

    trial: Trial
    text: str = ""
    changes: dict[Keys, str] = field(default_factory=dict)  # to the config
    files: dict[str, Path] = field(default_factory=dict)  # by their names in the new home
    values: dict[str, str] = field(default_factory=dict)  # of variables, which become files
    public: set[Path] = field(default_factory=set)  # certificates, which a profile may name
    store: tuple[str, Path] | None = None  # its new name, and its file, on SQLite
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, trial: Trial) -> "Inventory":
        with trial.as_owner():
            found = cls(trial, read(trial.home.config_file))
        config = parse(found.text, trial.home.config_file)
        url = config.store.url
        with trial.as_owner():
            for reference in references(config):
                if reference.keys == _STORE_URL and found._value(reference).startswith("sqlite:"):
                    url = found._value(reference)
                elif reference.keys != ("server", "socket"):
                    found._add(reference)
        if url.startswith("sqlite:"):
            file = found._path(url.removeprefix("sqlite:"))
            found.store = found._name_inside(file) or f"moved-{file.name}", file
            if config.store.file != found.store[0]:
                found.changes[_STORE_URL] = f"sqlite:{found.store[0]}"
        return found

    def _add(self, reference: Reference) -> None:
        if reference.is_secret and reference.text.startswith("secret:"):
            return
        is_private = reference.is_secret or reference.keys == ("server", "tls_key")
        prefix = "file:" if reference.is_secret else ""
        name = f"{reference.setting}.{'key' if is_private else 'pem'}"
        value = self._value(reference)
        if reference.is_secret and reference.text.startswith("env:"):
            self.values[name] = value
            self.notes.append(f"{reference.text} is now the file {name} in the new home.")
        else:
            path = self._path(reference.text.removeprefix(prefix))
            if inside := self._name_inside(path):
                name = inside
            elif _is_open_to_the_service(path):
                name = str(path)
            else:
                self.notes.append(
                    f"The service cannot read {path}, so it has a copy, {name}, in its home. "
                    "Renew that one from now on"
                    + (", and delete the original." if is_private else ".")
                )
            if name != str(path):
                self.files[name] = path
            if not is_private:
                self.public.add(path)
        if prefix + name != reference.text:
            self.changes[reference.keys] = prefix + name

    def _value(self, reference: Reference) -> str:
        if reference.is_secret and reference.text.startswith("env:"):
            name = reference.text.removeprefix("env:")
            if value := (self._service_environment().get(name) or os.environ.get(name, "")).strip():
                return value
            raise ConfigError(
                f"{reference.setting} is {reference.text}, which is not set here. Run this while "
                f"the trial is serving, or with `sudo --preserve-env={name}`."
            )
        path = self._path(reference.text.removeprefix("file:" if reference.is_secret else ""))
        try:
            return path.read_text("utf-8-sig", "replace").strip()
        except OSError as error:
            raise ConfigError(
                f"{reference.setting}: {self.trial.owner.pw_name} cannot read {path}: "
                f"{error.strerror}. Mend that in {self.trial.home.config_file} first."
            ) from None

    def _service_environment(self) -> dict[str, str]:
        """sudo drops the variables that the trial was started with."""
        with suppress(OSError):
            if pid := self.trial.home.serving_pid():
                lines = os.fsdecode(Path(f"/proc/{pid}/environ").read_bytes()).split("\0")
                return {name: value for name, _, value in (each.partition("=") for each in lines)}
        return {}

    def _path(self, text: str) -> Path:
        if text.startswith("~/"):
            text = self.trial.owner.pw_dir + text[1:]
        return Path(os.path.normpath(self.trial.home.path / Path(text).expanduser()))

    def _name_inside(self, path: Path) -> str | None:
        home = self.trial.home.path
        return str(path.relative_to(home)) if path.is_relative_to(home) else None

    def own_files(self) -> Iterator[tuple[str, Path]]:
        """The gate's own, as they are now. Whatever else is in the folder is not sayso's."""
        home = self.trial.home.path
        for pattern in ("*.key", "*.key.next", "*.served", "*/*.served", "before-restore-*/*"):
            for path in sorted(home.glob(pattern)):
                yield str(path.relative_to(home)), path
        if self.store:
            name, file = self.store
            file = file.resolve()
            tails = [each.name.removeprefix(file.name) for each in file.parent.iterdir()]
            for tail in tails:
                path = file.with_name(file.name + tail)
                if (tail in ("", "-wal", "-shm") or tail.startswith(".format-")) and path.exists():
                    yield name + tail, path


def _is_open_to_the_service(path: Path) -> bool:
    ways = {path, path.resolve()}
    if any(way.is_relative_to(closed) for way in ways for closed in _CLOSED_TO_THE_SERVICE):
        return False
    folders = {folder for way in ways for folder in way.parents}
    can_enter = all(folder.stat().st_mode & stat.S_IXOTH for folder in folders)
    return can_enter and bool(path.stat().st_mode & stat.S_IROTH)
