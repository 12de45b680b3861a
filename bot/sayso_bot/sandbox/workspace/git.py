"""Runs git outside the sandbox, on a repository whose config no agent wrote."""

import hashlib
import os
import pwd
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from msgspec import Struct

from sayso_adapters.linux.sandbox import SYSTEM_PATH
from sayso_bot.sandbox.workspace import files

_TIMEOUT = 600
# The owner's own config may name a hook or a monitor that lies in the work folder.
_OPTIONS = ("-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false")
_ENVIRONMENT = {
    "PATH": SYSTEM_PATH,
    "LC_ALL": "C",
    "GIT_ALLOW_PROTOCOL": "",  # or a partial clone would fetch an object that the agent named
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_LITERAL_PATHSPECS": "1",
}
_NO_USER_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_FINDS_USER_CONFIG = ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM")


class GitError(OSError):
    """Git failed, and this is the last thing that it said."""


def is_installed() -> bool:
    return shutil.which("git", path=SYSTEM_PATH) is not None


class Git(Struct, frozen=True):
    """Under root it runs as the owner of the repository, whose files must stay theirs."""

    git_dir: Path
    index_file: Path | None = None

    def run(
        self,
        *words: str | Path,
        stdin: bytes | IO[bytes] = b"",
        stdout: int | IO[bytes] = subprocess.PIPE,
        user_config: bool = False,
    ) -> bytes:
        options: dict[str, Any] = {"input" if isinstance(stdin, bytes) else "stdin": stdin}
        personal: Mapping[str, str] = {
            name: os.environ[name] for name in _FINDS_USER_CONFIG if name in os.environ
        }
        owner = next(path for path in (self.git_dir, *self.git_dir.parents) if path.exists()).stat()
        if os.geteuid() == 0 and owner.st_uid != 0:
            options |= {"user": owner.st_uid, "group": owner.st_gid, "extra_groups": []}
            personal = {}
            with suppress(KeyError):
                personal = {"HOME": pwd.getpwuid(owner.st_uid).pw_dir}
        environment = {**_ENVIRONMENT, **(personal if user_config else _NO_USER_CONFIG)}
        if self.index_file:
            environment["GIT_INDEX_FILE"] = str(self.index_file)
        try:
            done = subprocess.run(
                ["git", *_OPTIONS, f"--git-dir={self.git_dir}", *words],
                env=environment,
                cwd="/",
                stdout=stdout,
                stderr=subprocess.PIPE,
                timeout=_TIMEOUT,
                start_new_session=True,  # a second Ctrl-C must not cut the work's return short
                **options,
            )
        except subprocess.TimeoutExpired:
            raise GitError(f"git {words[0]} took over {_TIMEOUT} s") from None
        if done.returncode:
            said = os.fsdecode(done.stderr).splitlines() or [f"git {words[0]} failed"]
            cause = next((line for line in said if line.startswith(("error", "fatal"))), said[-1])
            raise GitError(cause[:300])
        return bytes(done.stdout or b"")

    def text(self, *words: str | Path, lines: Iterable[str] = (), end: str = "\n") -> str:
        """Feeds it the lines, and gives back what it printed."""
        stdin = os.fsencode("".join(line + end for line in lines))
        return os.fsdecode(self.run(*words, stdin=stdin)).removesuffix("\n")

    def ask(self, *words: str | Path) -> str:
        """As `text`, for a question that git answers with a failure when there is no such thing."""
        try:
            return self.text(*words)
        except GitError:
            return ""

    def refs(self) -> dict[str, str]:
        """Each ref's object, or `ref: NAME` for a symbolic one."""
        rows = self.text("for-each-ref", "--format=%(refname) %(objectname) %(symref)")
        found = (row.split(" ") for row in rows.split("\n") if row)
        return {name: f"ref: {target}" if target else oid for name, oid, target in found}

    def head(self) -> str:
        """`ref: NAME`, or the commit of a detached HEAD."""
        if branch := self.ask("symbolic-ref", "--quiet", "HEAD"):
            return f"ref: {branch}"
        return self.text("rev-parse", "--verify", "HEAD")

    def staged(self, *paths: str) -> str:
        """The index as text, for `index_entries`."""
        return self.text("ls-files", "--stage", "-z", "--", *paths)

    def stashes(self) -> list[tuple[str, str]]:
        """Each one's commit and message, oldest first."""
        words = ("log", "--walk-reflogs", "--no-show-signature", "-z", "--format=%H %gs")
        rows = (row.partition(" ") for row in self.ask(*words, "refs/stash", "--").split("\0"))
        return [(commit, message) for commit, _, message in rows if commit][::-1]


def index_entries(staged: str) -> dict[str, list[str]]:
    """Each path's entries, as `MODE OBJECT STAGE`. A conflict has several."""
    entries: dict[str, list[str]] = {}
    for row in staged.split("\0")[:-1]:
        entry, _, path = row.partition("\t")
        entries.setdefault(path, []).append(entry)
    return entries


def is_blob_of(path: Path, entry: str) -> bool:
    """Whether the file holds just what that entry of the index does."""
    oid = entry.split()[1]
    content = os.fsencode(files.read(path))
    digest = hashlib.new("sha1" if len(oid) == 40 else "sha256", b"blob %d\0" % len(content))
    digest.update(content)
    return files.is_file(path) and digest.hexdigest() == oid
