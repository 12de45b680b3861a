"""Finds what would load or run a file that has an innocent name."""

import os
import sys
from collections.abc import Iterator

import sayso
from sayso.hook.facts.aliases import Aliases
from sayso.hook.facts.disk import is_within, upwards
from sayso.hook.facts.named_files import NamedFiles
from sayso.hook.facts.repository import Repository, is_git_folder
from sayso.hook.facts.workspace import Workspace

# Each names a file or a folder of settings for a shell, git, a reader or an agent.
_VARIABLES = (
    *("BASH_ENV", "ENV", "ZDOTDIR", "XDG_CONFIG_HOME", "RIPGREP_CONFIG_PATH", "GIT_CONFIG_GLOBAL"),
    *("GIT_CONFIG_SYSTEM", "GIT_EXEC_PATH", "GIT_EXTERNAL_DIFF", "GH_CONFIG_DIR", "CODEX_HOME"),
    *("CLAUDE_CONFIG_DIR", "GEMINI_CLI_HOME", "GEMINI_SYSTEM_MD", "OPENCODE_CONFIG"),
    *("OPENCODE_CONFIG_DIR", "CURL_HOME"),
)


class Loaders:
    def __init__(self, workspace: Workspace, aliases: Aliases) -> None:
        self._workspace, self._aliases = workspace, aliases
        self._named: dict[str, NamedFiles] = {}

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
            loaders = self._aliases.surveyed(path, "loader")
            of_git = [*repository.configs, *repository.hooks] if repository else []
            self._named[key] = NamedFiles(self._workspace, root, [*loaders, *of_git])
        return self._named[key].named_in(path)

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
