"""Reads the repository that an agent has left, without letting git see its config or hooks."""

import hashlib
import os
import re
import shutil
import stat
from pathlib import Path
from tempfile import TemporaryFile

from msgspec import Struct

from sayso_bot.sandbox.workspace import files, git_config
from sayso_bot.sandbox.workspace.git import Git, GitError
from sayso_bot.sandbox.workspace.record import SavedRepository

# Data only. Git takes no command, and no path to another place, from any of these.
_DATA = re.compile(
    r"objects/([0-9a-f]{2}/[0-9a-f]+|pack/[\w-]+\.(pack|idx))|(logs/)?refs/.+|packed-refs|shallow"
    r"|(worktrees/[^/]+/)?(HEAD|index|sharedindex\.[0-9a-f]+)|lfs/objects/.+"
)
_OBJECT = re.compile(r"[0-9a-f]{40}([0-9a-f]{24})?")
_MOST_CONFIG = 1 << 20
_EMPTY_PACK = b"\0\0\0\0"  # its count of objects


class Work(Struct, frozen=True):
    private: Path  # as the agent left it
    copy: Git  # its data, under sayso's config
    config: dict[str, str]

    def head(self, within: Path) -> str | None:
        """`within` is a checkout's folder in the repository. None if its HEAD is gone or bad."""
        text = files.read(self.private / within / "HEAD", 1000).rstrip("\n")
        name = text.removeprefix("ref: ")
        if _OBJECT.fullmatch(text) or (name != text and self.is_branch_name(name)):
            return text
        return None

    def objects_in(self, file: Path) -> list[str]:
        """Those that a file such as MERGE_HEAD names, one to a line."""
        names = files.read(self.private / file, 10_000).split()
        return names if all(map(_OBJECT.fullmatch, names)) else []

    def is_branch_name(self, name: str) -> bool:
        is_plain = name.startswith("refs/heads/") and is_plain_ref(name) and "\0" not in name
        return is_plain and self.copy.ask("check-ref-format", "--normalize", name) == name

    def index(self, within: Path) -> Git:
        return Git(self.copy.git_dir, self.copy.git_dir / within / "index")


def is_plain_ref(name: str) -> bool:
    """Whether no script could take its short name for an option, or for another ref."""
    last = name.split("/", 2)[-1]
    return last != "HEAD" and not last.startswith(("-", "refs/"))


def open_work(repository: SavedRepository, scratch: Path, config_file: Path) -> Work:
    """Links the data into `scratch`, a new folder."""
    private = repository.private
    for name in ("refs", "objects"):
        (scratch / name).mkdir(parents=True)
    for _, entries in files.walk(private):
        for entry in entries.values():
            name = entry.path[len(str(private)) + 1 :]
            if entry.is_file(follow_symlinks=False) and _DATA.fullmatch(name):
                files.allow(entry.path, stat.S_IRUSR)
                copy = scratch / (entry.name if entry.name.startswith("sharedindex.") else name)
                if name != "HEAD" and not copy.exists():
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    os.link(entry.path, copy, follow_symlinks=False)
    files.write(scratch / "HEAD", "ref: refs/heads/main\n")
    files.write(scratch / "objects/info/alternates", "".join(f"{s}\n" for s in repository.stores))
    try:
        text = files.write(scratch / "agents-config", files.read(config_file, _MOST_CONFIG))
        config = git_config.values(git_config.read(Git(scratch), "--file", text))
    except GitError:
        config = {}
    is_long = (repository.config or config).get("extensions.objectformat") == "sha256"
    ours = [("core.repositoryformatversion", "1"), ("core.bare", "false")]
    ours += [("extensions.objectformat", "sha256")] if is_long else []
    files.write(scratch / "config", git_config.as_text(ours))
    return Work(private, Git(scratch), config)


def send(work: Work, owner: Git, wanted: set[str], *, is_partial: bool) -> dict[str, str]:
    """Copies each object, with all that it reaches. Returns those that fail, each with the cause.

    The owner's git hashes and checks every object, as it does for a fetch from a stranger.
    """
    known = {f"^{value}" for value in owner.refs().values() if not value.startswith("ref: ")}
    failed: dict[str, str] = {}
    batches, tries = [sorted(wanted)] if wanted else [], 0
    while batches:
        batch, tries = batches.pop(), tries + 1
        try:
            _send(work, owner, batch, known, is_partial)
        except GitError as error:
            if len(batch) == 1 or tries > 100:
                failed |= dict.fromkeys(batch, str(error))
            else:  # so that one bad object does not hold back the rest
                batches += [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
    return failed


def send_large_files(work: Work, common: Path) -> None:
    """Copies those of Git LFS whose content is what their name says."""
    for path in work.copy.git_dir.glob("lfs/objects/*/*/*"):
        place = common / "lfs/objects" / path.name[:2] / path.name[2:4] / path.name
        if path.is_file() and not os.path.lexists(place):
            with path.open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() != path.name:
                    continue
            draft = place.with_suffix(".draft")
            files.write_as_owner(draft, "")
            shutil.copyfile(path, draft)
            draft.rename(place)


def _send(work: Work, owner: Git, wanted: list[str], known: set[str], is_partial: bool) -> None:
    with TemporaryFile(dir=work.copy.git_dir, buffering=0) as pack:
        listed = "".join(f"{line}\n" for line in (*wanted, *known)).encode()
        words = ("pack-objects", "-q", "--revs", "--local", "--stdout", "--missing=allow-any")
        work.copy.run(*words, stdin=listed, stdout=pack)
        if os.pread(pack.fileno(), 4, 8) != _EMPTY_PACK:
            pack.seek(0)
            owner.run("index-pack", "--stdin", "--fsck-objects", stdin=pack)
    missing = "--missing=allow-promisor" if is_partial else "--missing=error"
    owner.text(
        "rev-list", "--objects", "--quiet", missing, "--stdin", "--not", "--all", lines=wanted
    )
