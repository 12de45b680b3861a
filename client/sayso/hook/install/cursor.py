"""Cursor."""

from pathlib import Path

from sayso.hook.hosts import HOSTS
from sayso.hook.install import jsonc
from sayso.hook.install.changes import Changes
from sayso.hook.install.setup import Setup


class Cursor(Setup):
    host = HOSTS["cursor"]
    title = "Cursor"
    hooks_name = "hooks.json"
    project_names = (".cursor/hooks.json",)
    takes_comments = True

    def folder(self) -> Path:
        return Path.home() / ".cursor"

    def project_file(self, project: Path) -> Path:
        # Its hook cannot stay silent, so a shared one would say "allow" in every other project.
        return project / self.project_names[0]

    def set_hook(self, changes: Changes, file: Path, words: list[str] | None, timeout: int) -> None:
        if words:
            changes.edit(file, _with_version)
        super().set_hook(changes, file, words, timeout)


def _with_version(text: str) -> str:
    """It ignores a file that has none."""
    return text if "version" in jsonc.loads(text) else jsonc.put(text, ["version"], 1)
