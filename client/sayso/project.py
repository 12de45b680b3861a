"""Finds the project that a folder belongs to, for a card to name."""

# ruff: noqa: PTH109, PTH110, PTH118, PTH120 (pathlib is slow to import)

import os


def project_here() -> str | None:
    try:
        return project_around(os.getcwd())
    except FileNotFoundError:  # The folder has been deleted.
        return None


def project_around(folder: str) -> str | None:
    """The nearest folder, from this one up, that is a git work tree."""
    while folder != os.path.dirname(folder):
        if os.path.exists(os.path.join(folder, ".git")):
            return folder if folder.isprintable() else None
        folder = os.path.dirname(folder)
    return None
