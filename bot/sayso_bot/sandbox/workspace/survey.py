"""One walk of the work folder, for all that needs guarding in it."""

import os
import re
from pathlib import Path

from msgspec import Struct

from sayso_bot.sandbox.workspace import files

# What an editor, a shell or a manager of git hooks loads unasked, and that can name a command.
_SETTINGS = frozenset(
    {
        *(".vscode", ".idea", ".run", ".zed", ".fleet", ".helix", ".vim", ".devcontainer"),
        *(".devcontainer.json", ".exrc", ".nvimrc", ".nvim.lua", ".lazy.lua", ".dir-locals.el"),
        *(".envrc", ".mcp.json", "opencode.json", "opencode.jsonc", ".aider.conf.yml"),
        *(".husky", ".pre-commit-config.yaml", ".lefthook", ".lefthook-local"),
        *(
            f"{dot}lefthook{local}.{ending}"
            for dot in ("", ".")
            for local in ("", "-local")
            for ending in ("yml", "yaml", "json", "toml")
        ),
    }
)
_SETTINGS_ENDINGS = (".code-workspace", ".sublime-project")
# Agents also keep notes, sessions and worktrees in these, so only their settings are guarded.
_AGENT_FOLDERS = frozenset(
    {".claude", ".codex", ".gemini", ".opencode", ".cursor", ".windsurf", ".agents", ".github"}
)
_AGENT_SETTINGS = frozenset(
    {
        *("settings.json", "settings.local.json", "config.toml", "mcp.json", "cli.json", ".env"),
        *("hooks.json", "hooks", "rules", "policies", "skills", "skill", "commands", "command"),
        *("agents", "agent", "plugins", "plugin", "extensions", "tools", "tool", "package.json"),
    }
)
# Packages ship their authors' settings and test keys. Nobody opens them as a project.
_PACKAGES = re.compile(r"/(node_modules|site-packages|\.cargo/registry|go/pkg/mod)(/|$)")
_HEAD = re.compile(r"ref:|[0-9a-fA-F]{40}")
_NOTABLE = _SETTINGS | _AGENT_FOLDERS | {".git", "head"}


class Survey(Struct):
    gits: list[Path] = []  # each `.git`, outer ones first
    heads: list[Path] = []  # each HEAD that makes a bare repository
    settings: list[Path] = []
    too_deep: list[Path] = []
    links: list[str] = []
    files: list[str] = []  # the project's own, links included


def survey(workdir: Path, skipped: frozenset[str] = frozenset()) -> Survey:
    found = Survey()
    for folder, entries in files.walk(workdir):
        if folder in skipped:
            entries.clear()
            continue
        if files.is_too_deep(folder):
            found.too_deep.append(Path(folder))
            continue
        is_own = not _PACKAGES.search(folder, len(str(workdir)))
        is_agents = folder.rpartition("/")[2].lower() in _AGENT_FOLDERS
        for name, entry in list(entries.items()):
            if entry.is_symlink():
                found.links.append(entry.path)
            if is_own and not entry.is_dir(follow_symlinks=False):
                found.files.append(entry.path)
            lower = name.lower()  # some file systems ignore case
            if not (lower in _NOTABLE or is_agents or lower.endswith(_SETTINGS_ENDINGS)):
                continue
            if lower == ".git":
                found.gits.append(Path(entries.pop(name).path))
            elif lower == "head" and _makes_a_repository(entry, entries):
                found.heads.append(Path(entry.path))
            elif is_own and (
                is_setting(entry.path) or (lower in _AGENT_FOLDERS and entry.is_symlink())
            ):
                found.settings.append(Path(entry.path))
    found.gits.sort(key=lambda path: len(path.parts))
    return found


def is_setting(path: str) -> bool:
    folder, name = f"/{path.lower()}".rsplit("/", 2)[-2:]
    if folder in _AGENT_FOLDERS and name in _AGENT_SETTINGS:
        return folder != ".github" or name == "hooks"
    return name in _SETTINGS or name.endswith(_SETTINGS_ENDINGS)


def may_be_loaded(name: str) -> bool:
    """Whether a file of this name could make a bare repository, or be a link to settings."""
    return name == "HEAD" or name.lower() in _AGENT_FOLDERS


def _makes_a_repository(head: os.DirEntry[str], beside: dict[str, os.DirEntry[str]]) -> bool:
    if not {"objects", "commondir", "config"} & {name.lower() for name in beside}:
        return False
    files.allow(head.path, 0o400)
    return head.is_symlink() or bool(_HEAD.match(files.read(Path(head.path), 40)))
