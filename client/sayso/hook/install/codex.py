"""Codex CLI, which skips a hook unless its config holds that hook's hash as trusted."""

import hashlib
import json
import os
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from sayso.errors import Json
from sayso.hook.hosts import HOSTS
from sayso.hook.install import entries, toml_text
from sayso.hook.install.changes import Changes, read, write
from sayso.hook.install.setup import DUMMY_KEY, Launch, Setup, Trial, only

_CONFIG = "config.toml"
_SWITCHES = ("hooks", "codex_hooks")  # under [features]; the second is the older name
_STATE = ("hooks", "state")
_QUIET = ("apps", "plugins", "api_key_model_discovery", "daemon_auto_start", "shell_snapshot")


class Codex(Setup):
    host = HOSTS["codex"]
    title = "Codex"
    program = "codex"
    hooks_name = "hooks.json"
    project_names = (".codex/hooks.json",)
    managed_file = Path("/etc/codex/hooks.json")
    takes_bom = False
    still_skipped_by = (
        "If you edit or reorder its hooks.json, it skips the hook until you install again."
    )

    def folder(self) -> Path:
        moved = os.environ.get("CODEX_HOME")
        return Path(moved).resolve() if moved else Path.home() / ".codex"

    def set_hook(self, changes: Changes, file: Path, words: list[str] | None, timeout: int) -> None:
        super().set_hook(changes, file, words, timeout)
        if file != self.user_file:
            return
        states: dict[str, Json | None] = {
            _key(file, each): None for each in entries.ours(self.host, read(file))
        }
        for each in entries.ours(self.host, changes.text_of(file)):
            states[_key(file, each)] = {"trusted_hash": _hash(each)}
        for key, state in states.items():
            change = partial(toml_text.with_table, path=(*_STATE, key), table=state)
            changes.edit(file.with_name(_CONFIG), change)

    def turn_hooks_on(self, changes: Changes, folders: Sequence[Path]) -> None:
        for folder in (self.user_file.parent, *(each / ".codex" for each in folders)):
            for name in _SWITCHES:
                changes.edit(
                    folder / _CONFIG, partial(toml_text.turned_on, path=("features", name))
                )

    def prepare_trial(self, trial: Trial) -> Launch:
        hooks = trial.settings / self.hooks_name
        write(hooks, json.dumps(self.harmless_copy(self.user_file)))
        own = toml_text.loads(read(self.user_file.with_name(_CONFIG)))
        states = toml_text.value_at(own, _STATE) or {}
        moved = {
            _key(hooks, each): states.get(_key(self.user_file, each), {})
            for each in entries.ours(self.host, read(self.user_file))
        }
        provider = {"name": "sayso", "base_url": f"{trial.model_url}/v1", "env_key": "SAYSO_DUMMY"}
        config = {
            "model_provider": "sayso_proof",
            "model_providers": {"sayso_proof": provider},
            "check_for_update_on_startup": False,
            "cli_auth_credentials_store": "file",
            "analytics": {"enabled": False},
            "features": dict.fromkeys(_QUIET, False) | _switches(own),
            "hooks": {"state": moved},
            "projects": {str(each): {"trust_level": "trusted"} for each in trial.folders.values()},
        }
        write(trial.settings / _CONFIG, _toml(config))
        for real, copy in trial.folders.items():
            theirs = toml_text.loads(read(real / ".codex" / _CONFIG))
            write(copy / ".codex" / _CONFIG, _toml({"features": _switches(theirs)}))
        variables = {"CODEX_HOME": str(trial.settings), "SAYSO_DUMMY": DUMMY_KEY}
        return Launch(["exec", "--skip-git-repo-check", "go"], variables)


def _switches(config: Json) -> Json:
    return only(config.get("features", {}), *_SWITCHES)


def _event(entry: entries.Entry) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", "_", str(entry.path[1])).lower()


def _key(file: Path, entry: entries.Entry) -> str:
    return f"{file}:{_event(entry)}:{entry.path[2]}:{entry.path[-1]}"


def _hash(entry: entries.Entry) -> str:
    """As Codex computes it. If a release changes that, the proof fails and says so."""
    identity = {"event_name": _event(entry), "hooks": [{"async": False} | entry.handler]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def _toml(table: Json, between: str = "\n") -> str:
    def written(value: object) -> str:
        if isinstance(value, dict):
            return f"{{ {_toml(value, ', ')} }}"
        return json.dumps(value, ensure_ascii=False)

    return between.join(f"{written(key)} = {written(value)}" for key, value in table.items())
