"""Puts stand-ins over the credential files of a work folder."""

import json
import os
import re
import stat
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct

from sayso_adapters.linux.sandbox import SandboxError
from sayso_bot.sandbox.project import state_folder
from sayso_bot.sandbox.workspace import files, locating
from sayso_bot.sandbox.workspace.git import Git, GitError, index_entries, is_blob_of, is_installed
from sayso_bot.sandbox.workspace.record import Record
from sayso_bot.sandbox.workspace.survey import Survey
from sayso_bot.sandbox.workspace.wording import listed
from sayso_gate.detection.file_names import is_credential

_MOST_PATHSPECS = 200
_ENV_FILE = re.compile(r"\.env(rc|[._-].*)?|.*\.env|\.dev\.vars", re.IGNORECASE)
# A value can span lines, and none of them may be taken for a name.
_ASSIGNMENT = re.compile(
    r"^[ \t]*+(?P<export>export[ \t]++)?(?P<name>[A-Za-z_][\w.-]*+)[ \t]*+=[ \t]*+"
    r"""(?P<value>"(?:[^"\\]|\\.)*+"?|'[^']*+'?|`[^`]*+`?|(?:[^\n\\]|\\.)*+)""",
    re.MULTILINE | re.DOTALL | re.ASCII,
)
_PEM = re.compile(r"-----BEGIN.*?(-----END[^\n\"'`]*|\Z)", re.DOTALL)


class Masks(Struct):
    contents: dict[Path, str] = {}  # what the agent reads in its place
    notes: list[str] = []


def choose(record: Record, found: Survey, show: Sequence[Path]) -> Masks:
    workdir = record.workdir
    shown = {_shown(workdir, path) for path in show}
    # A file stays masked though the link that gave it away has been removed.
    memory = state_folder(workdir) / "masked.json"
    names: dict[str, str] = json.loads(files.read(memory) or "{}")
    for file in _credentials(workdir, names):
        del names[file]
    for file in _credentials(workdir, found.files):
        names.setdefault(os.path.realpath(file), file.rpartition("/")[2])
    covers = set(record.guarded()) - set(record.read_only)
    secrets = {
        path: name
        for path, name in ((Path(text), name) for text, name in names.items())
        if path.is_relative_to(workdir) and covers.isdisjoint(path.parents)
        if files.is_file(path) and not _is_public_certificate(path)
    }
    files.write(memory, json.dumps({str(path): name for path, name in secrets.items()}))
    wanted = [path for path in secrets if shown.isdisjoint((path, *path.parents))]

    tracked, masks = _tracked(record, wanted), Masks()
    kinds: dict[str, list[Path]] = {}
    for path in wanted:
        git, entry = tracked.get(path, (None, ""))
        if git and is_blob_of(path, entry):
            kind = "Warning: git tracks these, so the agent can read them"
        elif git:
            # Being tracked shows nothing new, or an agent could unmask a file by adding it.
            kind = "Warning: git tracks these, so the agent can read them, less your changes"
            masks.contents[path] = _blob(git, entry)
        elif _ENV_FILE.fullmatch(secrets[path]):
            kind, masks.contents[path] = "Masked, with dummy values", _with_dummy_values(path)
        else:
            kind, masks.contents[path] = "Hidden", ""
        kinds.setdefault(kind, []).append(path)
    masks.notes = [f"{kind}: {listed(paths, workdir)}." for kind, paths in sorted(kinds.items())]
    if masks.contents:
        masks.notes.append("To let the agent use a masked file, name it with --show.")
    return masks


def _credentials(workdir: Path, paths: Iterable[str]) -> list[str]:
    start = len(str(workdir))
    # The agent's local MCP servers are listed in .mcp.json, and must work.
    return [p for p in paths if is_credential(p[start:]) and not p.endswith("/.mcp.json")]


def _shown(workdir: Path, named: Path) -> Path:
    path = Path(os.path.normpath(workdir / named))
    real = Path(os.path.realpath(path))
    if path.is_relative_to(workdir) and real != path and real.is_relative_to(workdir):
        raise SandboxError(
            f"--show {named}: a link leads from there to {real}, and an agent could have made "
            "it. If that is the file that you mean, name it."
        )
    return path if path.is_relative_to(workdir) else real


def _is_public_certificate(path: Path) -> bool:
    if path.suffix.lower() != ".pem":
        return False
    files.allow(path, stat.S_IRUSR)
    text = files.read(path)
    return "-----BEGIN CERTIFICATE" in text and "PRIVATE KEY" not in text


def _tracked(record: Record, paths: Iterable[Path]) -> dict[Path, tuple[Git, str]]:
    """Each tracked file's repository and entry in the index."""
    checkouts = {each.folder: each for each in record.checkouts()}
    if record.is_subfolder and is_installed() and (outer := locating.enclosing(record.workdir)):
        checkouts[outer.folder] = outer
    names: dict[Path, list[str]] = {}
    for path in paths:
        if top := next((above for above in path.parents if above in checkouts), None):
            names.setdefault(top, []).append(str(path.relative_to(top)))
    tracked: dict[Path, tuple[Git, str]] = {}
    for top, wanted in names.items():
        git = Git(checkouts[top].git_dir)
        index = index_entries(git.staged(*(wanted if len(wanted) <= _MOST_PATHSPECS else ())))
        tracked |= {top / name: (git, index[name][0]) for name in wanted if name in index}
    return tracked


def _blob(git: Git, entry: str) -> str:
    try:
        return os.fsdecode(git.run("cat-file", "blob", entry.split()[1]))
    except GitError:
        return ""


def _with_dummy_values(path: Path) -> str:
    lines = []
    for found in _ASSIGNMENT.finditer(_PEM.sub("x", files.read(path).removeprefix("\ufeff"))):
        name, value = found["name"], found["value"].strip()
        # The last line of a base64 value looks like a name with no value.
        if value.strip("=") or (not value and name.isupper()):
            lines.append(f"{'export ' if found['export'] else ''}{name}={value and 'dummy'}\n")
    return "".join(lines)
