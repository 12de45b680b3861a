"""Where sayso keeps what belongs to one project, out of its agent's reach."""

import hashlib
import os
import stat
from pathlib import Path

import platformdirs

from sayso_adapters.linux.sandbox import SandboxError

_NAME = "sayso-projects"
_WITHOUT_A_HOME = Path("/var/tmp")


def all_state() -> Path:
    """In the user's home, unless they have none that they can write to, as a service may not."""
    usual = platformdirs.user_state_path(_NAME)
    if usual.is_absolute():
        nearest = next(path for path in (usual, *usual.parents) if os.path.lexists(path))
        if os.access(nearest, os.W_OK | os.X_OK) and nearest.is_dir():
            return usual
    return _WITHOUT_A_HOME / f"{_NAME}-{os.getuid()}"


def made_state() -> Path:
    """`all_state`, made if need be."""
    folder = all_state()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        found = folder.lstat()
        is_own = found.st_uid == os.getuid() and stat.S_ISDIR(found.st_mode)
        if is_own or folder.parent != _WITHOUT_A_HOME:
            return folder
        cause = "It is not yours"
    except OSError as error:
        cause = str(error.strerror)
    raise SandboxError(
        f"A sandbox's private git and snapshots cannot be kept in {folder}: {cause}. "
        "Set XDG_STATE_HOME to a folder of your own."
    )


def state_folder(workdir: Path) -> Path:
    """This user's private folder for the project, made if need be. `workdir` is resolved."""
    folder = made_state() / digest(workdir)
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def is_project(folder: Path) -> bool:
    """Whether an agent has been started there, and so may have written what it holds."""
    return (all_state() / digest(folder)).exists()


def reflog_message(workdir: Path) -> str:
    """Marks each move of a ref that came out of a sandbox there, so that undo can tell them."""
    return f"sayso {digest(workdir)}"


def digest(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
