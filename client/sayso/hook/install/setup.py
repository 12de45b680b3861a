"""What installing means for a host with JSON settings. Each host's module says how it differs."""

import json
import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sayso import profile
from sayso.errors import Json
from sayso.hook.hosts import Host
from sayso.hook.install import entries, jsonc
from sayso.hook.install.changes import Changes, read, understanding

DUMMY_KEY = "sayso-dummy-key"


class Trial(NamedTuple):
    """A copy of the settings, on which the real program is tried."""

    settings: Path  # stands for the host's own folder
    folders: dict[Path, Path]  # the project's folders, from its top down, and their stand-ins
    model_url: str


class Launch(NamedTuple):
    arguments: Sequence[str]
    variables: dict[str, str]


class Setup:
    host: Host
    title: str
    program: str | None = None  # None if it cannot be tried
    hooks_name: str  # of the file in `folder()`
    project_names: tuple[str, ...]  # the files in a project that may hold a hook
    managed_file: Path | None = None
    takes_bom = True
    takes_comments = False
    still_skipped_by = ""  # what no setting of ours prevents, as a sentence

    def folder(self) -> Path:
        """Where the host keeps its user's settings."""
        raise NotImplementedError

    @property
    def user_file(self) -> Path:
        return self.folder().absolute() / self.hooks_name

    @property
    def list_file(self) -> Path:
        return profile.folder().absolute() / "hooks" / f"{self.host.name}.json"

    def project_file(self, project: Path) -> Path | None:
        """Where one project's hook goes, for a host that cannot share the user's."""
        return None

    def words(self, timeout: int, *options: str) -> list[str]:
        # -E and -P keep the environment and the project's files out of the hook's imports.
        start = [sys.executable, "-E", "-P", "-m", "sayso", "hook", self.host.name]
        return [*start, "--timeout", str(timeout), *options]

    def commands_in(self, file: Path) -> list[str]:
        with understanding(file):
            found = entries.ours(self.host, read(file), self._naming(file))
        return [each.handler["command"] for each in found]

    def set_hook(self, changes: Changes, file: Path, words: list[str] | None, timeout: int) -> None:
        """Make this our only hook in the file, or take ours out."""
        wanted: dict[str, Json] = {}
        if words:
            command = shlex.join(words)
            if file == self.managed_file:  # which the machine's other users load too
                command = f"test -O {shlex.quote(str(self.list_file.parent))} || exit 0; {command}"
            wanted = entries.for_events(self.host, command, timeout)
            changes.edit(file, lambda text: text if self.takes_bom else text.lstrip(jsonc.BOM))
        changes.edit(
            file, lambda text: entries.replaced(self.host, text, wanted, self._naming(file))
        )

    def turn_hooks_on(self, changes: Changes, folders: Sequence[Path]) -> None:
        """Undo each setting, the user's or in these folders, that makes the host skip the hook."""

    def pin(self, project: Path) -> tuple[Path, str] | None:
        """A file and a switch in it that, set to false, outranks the project's other settings."""
        return None

    def fault_in(self, text: str) -> str | None:
        """Why the host would not load a file that we can read."""
        if text.startswith(jsonc.BOM) and not self.takes_bom:
            return "it starts with a byte order mark"
        try:
            json.loads(text.removeprefix(jsonc.BOM).strip() or "{}")
        except ValueError:
            return None if self.takes_comments else "it has comments or trailing commas"
        return None

    def prepare_trial(self, trial: Trial) -> Launch:
        """Fill the trial's folders with all that decides whether the hook fires, and no secret."""
        raise NotImplementedError

    def harmless_copy(self, file: Path) -> Json:
        """The file's settings, with a hook that does nothing in place of each that is not ours."""
        settings: Json = jsonc.loads(read(file))
        for _, handler in entries.every(settings):
            if not entries.is_ours(self.host, handler):
                handler.clear()
                handler |= {"type": "command", "command": "true"}
        return settings

    def _naming(self, file: Path) -> str:
        return shlex.quote(str(self.list_file)) if file == self.managed_file else ""


def only(settings: Json, *names: str) -> Json:
    return {name: settings[name] for name in names if name in settings}


def inherited(*names: str) -> dict[str, str]:
    return only(dict(os.environ), *names)
