"""Claude Code."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from sayso.hook.hosts import CLAUDE_MANAGED, HOSTS, claude_folder
from sayso.hook.install import jsonc
from sayso.hook.install.changes import Changes, read, write
from sayso.hook.install.setup import DUMMY_KEY, Launch, Setup, Trial, inherited, only

_SWITCH = "disableAllHooks"
_SWITCH_VARIABLES = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")
# One invalid value makes it drop the whole file, so the trial keeps all of the user's settings
# but those that run a program, fetch something or sign in.
_ACTIVE = re.compile(r"(?i)helper|refresh|export|plugin|marketplace|login|line$|suggestion|^agent$")


class Claude(Setup):
    host = HOSTS["claude-code"]
    title = "Claude Code"
    program = "claude"
    hooks_name = "settings.json"
    project_names = (".claude/settings.json", ".claude/settings.local.json")
    managed_file = Path(CLAUDE_MANAGED, "managed-settings.d/sayso-hook.json")
    still_skipped_by = "It skips the hook when started with --bare, or without the user's settings."

    def folder(self) -> Path:
        return Path(claude_folder())

    def pin(self, project: Path) -> tuple[Path, str]:
        return project / self.project_names[-1], _SWITCH

    def turn_hooks_on(self, changes: Changes, folders: Sequence[Path]) -> None:
        for file in (self.user_file, *(self.pin(each)[0] for each in folders)):
            changes.edit(file, _turned_on)

    def prepare_trial(self, trial: Trial) -> Launch:
        own = {k: v for k, v in self.harmless_copy(self.user_file).items() if not _ACTIVE.search(k)}
        own["env"] = only(own.get("env", {}), *_SWITCH_VARIABLES)
        write(trial.settings / self.hooks_name, json.dumps(own))
        for real, copy in trial.folders.items():
            for name in self.project_names:
                if not self.fault_in(text := read(real / name)):
                    write(copy / name, json.dumps(only(jsonc.loads(text), _SWITCH)))
        variables = {
            "CLAUDE_CONFIG_DIR": str(trial.settings),
            "ANTHROPIC_BASE_URL": trial.model_url,
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        arguments = ["-p", "go", "--strict-mcp-config", "--permission-mode", "default"]
        return Launch(arguments, variables | inherited(*_SWITCH_VARIABLES))


def _turned_on(text: str) -> str:
    return jsonc.put(text, [_SWITCH], False) if jsonc.loads(text).get(_SWITCH) else text
