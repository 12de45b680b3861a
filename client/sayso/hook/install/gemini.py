"""Gemini CLI."""

import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from sayso.hook.hosts import HOSTS
from sayso.hook.install import entries, jsonc
from sayso.hook.install.changes import Changes, read, write
from sayso.hook.install.setup import DUMMY_KEY, Launch, Setup, Trial, inherited, only

_SWITCHES = "hooksConfig"
_MANAGED = (
    "/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli"
)
_MOVED = ("GEMINI_CLI_SYSTEM_SETTINGS_PATH", "GEMINI_CLI_SYSTEM_DEFAULTS_PATH")


class Gemini(Setup):
    host = HOSTS["gemini"]
    title = "Gemini CLI"
    program = "gemini"
    hooks_name = "settings.json"
    project_names = (".gemini/settings.json",)
    takes_bom = False
    takes_comments = True
    still_skipped_by = "It runs no hook in a folder that you told it not to trust."

    def __init__(self) -> None:
        self.managed_file = Path(os.environ.get(_MOVED[0]) or f"{_MANAGED}/settings.json")

    def folder(self) -> Path:
        return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini")

    def set_hook(self, changes: Changes, file: Path, words: list[str] | None, timeout: int) -> None:
        super().set_hook(changes, file, words, timeout)
        if words and file == self.managed_file:
            changes.edit(file, lambda text: jsonc.put(text, (_SWITCHES, "enabled"), True))

    def turn_hooks_on(self, changes: Changes, folders: Sequence[Path]) -> None:
        for file in (self.user_file, *(each / self.project_names[0] for each in folders)):
            changes.edit(file, self._turned_on)

    def _turned_on(self, text: str) -> str:
        switches = jsonc.loads(text).get(_SWITCHES, {})
        for index, name in reversed(list(enumerate(switches.get("disabled", ())))):
            if entries.is_ours(self.host, {"command": name}):
                text = jsonc.remove(text, (_SWITCHES, "disabled", index))
        is_on = switches.get("enabled", True)
        return text if is_on else jsonc.put(text, (_SWITCHES, "enabled"), True)

    def prepare_trial(self, trial: Trial) -> Launch:
        own = only(self.harmless_copy(self.user_file), "hooks", _SWITCHES) | {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        write(trial.settings / ".gemini" / self.hooks_name, json.dumps(own))
        [name] = self.project_names
        for real, copy in trial.folders.items():
            write(copy / name, json.dumps(only(jsonc.loads(read(real / name)), _SWITCHES)))
        variables = {
            "GEMINI_CLI_HOME": str(trial.settings),
            "GEMINI_CLI_TRUST_WORKSPACE": "true",  # so that the project's switches count
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "GOOGLE_GEMINI_BASE_URL": trial.model_url,
            "GEMINI_API_KEY": DUMMY_KEY,
        }
        arguments = ["-p", "go", "--model", "gemini-2.5-flash", "--yolo"]
        return Launch(arguments, variables | inherited(*_MOVED))
