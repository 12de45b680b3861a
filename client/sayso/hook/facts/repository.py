"""The git repository around a path, found as git finds it, and safe ways to query it."""

import os
import re
from collections.abc import Iterator
from functools import cached_property

from sayso.hook.facts.disk import Budget, Unknown, entries, is_within, settings_text, upwards

# Left uncompiled, since most calls use none of them.
_NAMES_A_PROGRAM = (
    r"(?im)^\s*\[\s*(?:filter|include|includeif|pager|hook|gpg|merge\s+\"|diff\s+\")"
    r"|\b(?:fsmonitor|hookspath|pager|editor|external|sshcommand|askpass|worktree|uploadpack)\s*="
)
_HOOKS_PATH = r"(?i)\bhookspath\s*=\s*\"?([^\"\n#;]+)"
_INCLUDED = r"(?i)\bpath\s*=\s*\"?([^\"\n#;]+)"
LOGIN_IN_ADDRESS = r"(?i)https?://[^/\s]*@"
_MOST_CONFIGS = 20
# The queries only list objects and the index. These keep even those from starting a program.
_INERT = ("core.fsmonitor=false", "core.excludesFile=/dev/null", "log.showSignature=false")
_ENVIRONMENT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_OPTIONAL_LOCKS": "0",
}


def is_git_folder(folder: str) -> bool:
    """Whether git may take it for a bare repository, now or once it has a few more files."""
    head = settings_text(os.path.join(folder, "HEAD"))
    return bool(re.match(r"ref:|[0-9a-fA-F]{40}", head))


class Repository:
    def __init__(self, root: str, *, is_bare: bool) -> None:
        self.root, self.is_bare = root, is_bare

    @classmethod
    def around(cls, path: str) -> "Repository | None":
        for folder in upwards(path):
            # Git passes over a broken `.git`, so a folder that is both counts as bare.
            if is_git_folder(folder) and os.path.basename(folder) != ".git":
                return cls(folder, is_bare=True)
            if is_git_folder((found := cls(folder, is_bare=False)).own_folder):
                return found
        return None

    @cached_property
    def own_folder(self) -> str:
        dot_git = self.root if self.is_bare else os.path.join(self.root, ".git")
        return _pointed_to(dot_git, "gitdir: ") or dot_git

    @cached_property
    def shared_folder(self) -> str:
        return _pointed_to(os.path.join(self.own_folder, "commondir")) or self.own_folder

    def worktrees(self) -> Iterator[str]:
        """Those that the repository itself lists. A `.git` file alone could be anybody's claim."""
        for listed in entries(os.path.join(self.shared_folder, "worktrees")):
            dot_git = _pointed_to(os.path.join(listed.path, "gitdir"))
            if dot_git and _pointed_to(dot_git, "gitdir: ") == os.path.realpath(listed.path):
                yield os.path.dirname(dot_git)

    @property
    def _own_configs(self) -> list[str]:
        return [f"{self.shared_folder}/config", f"{self.own_folder}/config.worktree"]

    @cached_property
    def configs(self) -> dict[str, str]:
        """The text of each file of settings that git reads here, the user's included."""
        xdg = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
        users = [os.environ.get("GIT_CONFIG_GLOBAL") or "~/.gitconfig", f"{xdg}/git/config"]
        waiting = [*self._own_configs, *map(os.path.expanduser, users), "/etc/gitconfig"]
        found: dict[str, str] = {}
        while waiting and len(found) < _MOST_CONFIGS:
            if (file := os.path.normpath(waiting.pop())) not in found:
                found[file] = settings_text(file)
                folder = os.path.dirname(file)
                waiting += [_from(folder, each) for each in re.findall(_INCLUDED, found[file])]
        return found

    @property
    def hook_folders(self) -> list[str]:
        named = [each for text in self.configs.values() for each in re.findall(_HOOKS_PATH, text)]
        return [f"{self.shared_folder}/hooks", *(_from(self.root, each) for each in named)]

    @property
    def hooks(self) -> list[str]:
        files = (entry.path for folder in self.hook_folders for entry in entries(folder))
        return [each for each in files if not each.endswith(".sample") and os.path.isfile(each)]

    @property
    def has_hooks(self) -> bool:
        in_config = any(re.search(r'\[hook "', text) for text in self.configs.values())
        return in_config or any(os.access(each, os.X_OK) for each in self.hooks)

    @property
    def configs_with_logins(self) -> list[str]:
        """Those in which an address has a user's name or a token."""
        return [file for file, text in self.configs.items() if re.search(LOGIN_IN_ADDRESS, text)]

    @property
    def names_programs(self) -> bool:
        return any(re.search(_NAMES_A_PROGRAM, settings_text(each)) for each in self._own_configs)


class Git:
    """Queries one repository. Only for one whose settings the agent cannot have written."""

    def __init__(self, repository: Repository, writable: list[str], budget: Budget) -> None:
        self.root = repository.root
        self._repository, self._writable, self._budget = repository, writable, budget

    def lines(self, *words: str, stdin: str = "", separator: str = "\0") -> list[str]:
        import subprocess

        command = [self._program, f"--git-dir={self._repository.own_folder}"]
        command += [f"--work-tree={self.root}", *(w for each in _INERT for w in ("-c", each))]
        try:
            done = subprocess.run(
                [*command, *words],
                input=os.fsencode(stdin),
                capture_output=True,
                cwd=self.root,
                env=_ENVIRONMENT,
                timeout=self._budget.left(),
                check=True,
            )
        except subprocess.SubprocessError:
            raise Unknown from None
        return [each for each in os.fsdecode(done.stdout).split(separator) if each]

    def paths(self, *words: str) -> list[str]:
        return [os.path.join(self.root, each.strip("\n")) for each in self.lines(*words)]

    @cached_property
    def index(self) -> dict[str, str]:
        """Each tracked file's object id."""
        rows = (row.partition("\t") for row in self.lines("ls-files", "-z", "--stage"))
        return {os.path.join(self.root, name): about.split()[1] for about, _, name in rows}

    @cached_property
    def ignored(self) -> set[str]:
        listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        return {path.rstrip("/") for path in self.paths(*listing)}

    def holds(self, path: str, content: bytes) -> bool:
        """Whether the index has this very content for the file."""
        return _is_blob(self.index.get(path, ""), content)

    def has_committed(self, path: str, content: bytes) -> bool:
        """The index is no safe copy, since `git add` and `git reset` replace it unasked."""
        name = f":(literal){os.path.relpath(path, self.root)}"
        rows = self.lines("ls-tree", "-z", "HEAD", "--", name)
        return any(_is_blob(row.split()[2], content) for row in rows)

    @cached_property
    def _program(self) -> str:
        for folder in os.get_exec_path():
            program = os.path.realpath(os.path.join(folder, "git"))
            is_safe = not any(is_within(program, each) for each in self._writable)
            if is_safe and os.path.isabs(folder) and os.access(program, os.X_OK):
                return program
        raise Unknown


def _is_blob(object_id: str, content: bytes) -> bool:
    import hashlib

    algorithm = "sha1" if len(object_id) == 40 else "sha256"
    return any(
        hashlib.new(algorithm, b"blob %d\0%b" % (len(form), form)).hexdigest() == object_id
        for form in (content, content.replace(b"\r\n", b"\n"))
    )


def _from(folder: str, name: str) -> str:
    return os.path.join(folder, os.path.expanduser(name.strip()))


def _pointed_to(file: str, label: str = "") -> str | None:
    text = settings_text(file).strip()
    if not (text and text.startswith(label)) or "\0" in text:
        return None
    return os.path.realpath(os.path.join(os.path.dirname(file), text.removeprefix(label)))
