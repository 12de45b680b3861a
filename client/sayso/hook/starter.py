"""The table that switches the gate's built-in starter policy on, for one agent and project."""

import json
import os
from pathlib import Path

from sayso import profile
from sayso.errors import Invalid


def policy(agent: str, project: Path, profile_file: Path | None, *, allow_tests: bool) -> str:
    private = _private(profile_file)
    for path in private:
        if project.is_relative_to(path) or project == Path.home().resolve():
            raise Invalid(
                "bad_project",
                f"The project {project} overlaps {path}, which an agent must not read. "
                "Run this in the project's own folder, or pass --project.",
            )
    table = {"agent": agent, "folder": str(project), "allow_tests": allow_tests, "private": private}
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in table.items())
    return "[[projects]]\n" + "".join(lines)


def _private(profile_file: Path | None) -> list[str]:
    """The profiles, and each place where the gate's home may be. The gate adds where it is."""
    data = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share"
    homes = [Path(data, "sayso"), Path.home() / "Library/Application Support/sayso"]
    homes.append(Path("/var/lib/sayso"))
    named = [*homes, os.environ.get("SAYSO_HOME"), profile.folder(), profile_file]
    return sorted({str(Path(each).expanduser().resolve()) for each in named if each})
