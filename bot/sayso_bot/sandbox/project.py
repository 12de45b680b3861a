"""Where sayso keeps what belongs to one project, out of its agent's reach."""

import hashlib
import os
from pathlib import Path

import platformdirs


def all_state() -> Path:
    return platformdirs.user_state_path("sayso-projects").absolute()


def state_folder(workdir: Path) -> Path:
    """This user's private folder for the project, made if need be. `workdir` is resolved."""
    all_state().mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = _folder_of(workdir)
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def is_project(folder: Path) -> bool:
    """Whether an agent has been started there, and so may have written what it holds."""
    return _folder_of(folder).exists()


def _folder_of(workdir: Path) -> Path:
    return all_state() / hashlib.sha256(os.fsencode(workdir)).hexdigest()[:16]
