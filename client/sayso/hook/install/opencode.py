"""opencode, whose hook is a plugin: a file of our own, in a folder that it always loads."""

import json
import os
from importlib.resources import files
from pathlib import Path

from sayso.errors import Json
from sayso.hook.hosts import HOSTS
from sayso.hook.install.changes import Changes, read, write
from sayso.hook.install.setup import DUMMY_KEY, Launch, Setup, Trial, inherited

QUIET = {
    f"OPENCODE_DISABLE_{name}": "1"
    for name in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
}
# Unless these files say that it has, it downloads a package that only its user's plugins need.
NOTHING_TO_DOWNLOAD: dict[str, Json] = {
    "package-lock.json": {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}},
    "node_modules/.package-lock.json": {},
}


def plugin(words: list[str]) -> str:
    """The text of a plugin that runs this command for each tool call."""
    template = (files("sayso.hook") / "opencode_plugin.js").read_text()
    return template.replace("HOOK_COMMAND", json.dumps(words))


class Opencode(Setup):
    host = HOSTS["opencode"]
    title = program = "opencode"
    hooks_name = "plugins/sayso.js"
    project_names = ()
    takes_comments = True
    still_skipped_by = "It skips the hook when started with --pure."

    def folder(self) -> Path:
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "opencode")

    def commands_in(self, file: Path) -> list[str]:
        return [line for line in read(file).splitlines() if '"--projects"' in line]

    def set_hook(self, changes: Changes, file: Path, words: list[str] | None, timeout: int) -> None:
        changes.edit(file, lambda _: plugin(words) if words else "")

    def prepare_trial(self, trial: Trial) -> Launch:
        own = trial.settings / "opencode"
        write(own / self.hooks_name, read(self.user_file))
        for name, content in NOTHING_TO_DOWNLOAD.items():
            write(own / name, json.dumps(content))
        options = {"baseURL": f"{trial.model_url}/v1", "apiKey": DUMMY_KEY}
        provider = {"npm": "@ai-sdk/anthropic", "options": options, "models": {"proof": {}}}
        settings = {"provider": {"sayso": provider}, "enabled_providers": ["sayso"]}
        write(own / "opencode.json", json.dumps(settings | {"share": "disabled"}))
        variables = dict.fromkeys(("XDG_CONFIG_HOME", "OPENCODE_TEST_HOME"), str(trial.settings))
        arguments = ["run", "--model", "sayso/proof", "go"]
        return Launch(arguments, variables | QUIET | inherited("OPENCODE_PURE"))
