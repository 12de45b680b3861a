"""Finds what would load or run a file that has an innocent name."""

import os
import re
import sys
from collections.abc import Iterator

import sayso
from sayso.hook.facts.aliases import Aliases
from sayso.hook.facts.disk import is_within, settings_text, upwards
from sayso.hook.facts.repository import Repository, is_git_folder
from sayso.hook.facts.workspace import Workspace

# Each names a file or a folder of settings for a shell, git, a reader or an agent.
_VARIABLES = (
    *("BASH_ENV", "ENV", "ZDOTDIR", "XDG_CONFIG_HOME", "RIPGREP_CONFIG_PATH", "GIT_CONFIG_GLOBAL"),
    *("GIT_CONFIG_SYSTEM", "GIT_EXEC_PATH", "GIT_EXTERNAL_DIFF", "GH_CONFIG_DIR", "CODEX_HOME"),
    *("CLAUDE_CONFIG_DIR", "GEMINI_CLI_HOME", "GEMINI_SYSTEM_MD", "OPENCODE_CONFIG"),
    *("OPENCODE_CONFIG_DIR", "CURL_HOME"),
)
_IMPORT = r"(?:^|\s)@([\w./~-]+)"
_SETTING = (
    r"(?i:command|args|entry|run|instructions|plugin|notify|helper|filename|_file|_filenames)"
    r"""["']?\s*[:=]\s*(\[[^\]]*\]|"(?:\\.|[^"\\])*"|.*)"""
)
_WORD = r"[\w@+./~-]+"


class Loaders:
    def __init__(self, workspace: Workspace, aliases: Aliases) -> None:
        self._workspace, self._aliases = workspace, aliases
        self._named: dict[str, dict[str, str]] = {}

    def of(self, path: str, names: list[str]) -> str | None:
        """What runs the file with these names, or reads it as its settings."""
        for folder, loader in self._folders(path):
            real = os.path.realpath(folder).casefold()
            if any(is_within(name.casefold(), real) for name in names):
                return loader
        return "the shell, by PATH" if any(map(self._is_on_path, names)) else None

    def file_that_names(self, path: str) -> str | None:
        """An instruction file that imports it, or a settings file or hook that runs it."""
        repository = Repository.around(path)
        root = self._workspace.tree_of(path) or self._workspace.cwd
        key = f"{root} {repository and repository.root}"
        if key not in self._named:
            self._named[key] = self._files_named(path, root, repository)
        return self._named[key].get(path.casefold())

    def _folders(self, path: str) -> Iterator[tuple[str, str]]:
        for own in (sys.prefix, os.path.dirname(sayso.__file__)):
            yield own, "sayso's hook"
        for variable in _VARIABLES:
            if value := os.environ.get(variable):
                yield os.path.join(self._workspace.cwd, value), f"what reads {variable}"
        yield from ((each, "git") for each in upwards(path) if is_git_folder(each))
        for start in (path, self._workspace.cwd):
            if repository := Repository.around(start):
                yield from (
                    (each, "git") for each in (*repository.hook_folders, *repository.configs)
                )

    def _is_on_path(self, path: str) -> bool:
        folder, name = os.path.split(path.casefold())
        for each in os.get_exec_path():
            if os.path.isabs(each):
                if folder == os.path.realpath(each).casefold():
                    return True
            # A relative entry, even an empty one, counts from any folder that a shell moves to.
            elif "." not in name and folder.endswith(os.path.normpath(f"/{each}").rstrip("/")):
                return True
        return False

    def _files_named(self, path: str, root: str, repository: Repository | None) -> dict[str, str]:
        workspace = self._workspace
        waiting = self._aliases.surveyed(path, "loader")
        waiting += [*repository.configs, *repository.hooks] if repository else []
        found: dict[str, str] = {}
        for file in waiting:
            workspace.budget.left()
            for word in dict.fromkeys(_words_in(file)):
                workspace.budget.left()
                for named in _readings(word, os.path.dirname(file), root):
                    is_import = file.lower().endswith(".md") and named.casefold() not in found
                    waiting += [named] * (is_import and named.lower().endswith(".md"))
                    found.setdefault(named.casefold(), file)
        return found


def _words_in(file: str) -> list[str]:
    text, ending = settings_text(file), os.path.splitext(file)[1].lower()
    if ending == ".md":
        return [word.rstrip(".") for word in re.findall(_IMPORT, text)]
    if ending in (".json", ".jsonc", ".toml", ".yml", ".yaml"):
        text = " ".join(re.findall(_SETTING, text))
    words = re.findall(_WORD, re.sub(r"(?m)^\s*#.*", "", text).replace("$HOME", "~"))
    return [word for word in words if "." in word or "/" in word]


def _readings(word: str, folder: str, root: str) -> set[str]:
    # The last is for `$PROJECT_DIR/x` and `$(git rev-parse --show-toplevel)/x`.
    below = re.sub(r"^[A-Z_]*/", "", word)
    word = os.path.expanduser(word)
    paths = {os.path.join(folder, word), os.path.join(root, word), os.path.join(root, below)}
    return {
        os.path.realpath(each) if os.path.exists(each) else os.path.normpath(each) for each in paths
    }
