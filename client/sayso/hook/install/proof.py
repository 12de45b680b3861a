"""Proves that the hook fires, by having the real program try a command that the hook must block.

The program gets a dummy key, a stand-in for its model and a copy of the settings. So it spends
nothing, and starts none of the other hooks, servers or plugins that the real settings name.
"""

import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sayso.errors import SaysoError
from sayso.hook import installed
from sayso.hook.install import model, plan
from sayso.hook.install.changes import read, write
from sayso.hook.install.known import SETUPS
from sayso.hook.install.setup import Setup, Trial, inherited
from sayso.project import project_around

PATIENCE = 90  # seconds
_BLOCKED = re.compile(r'sayso(?: blocked this call\. |: (?=the hook did not run))([^"\\]*)')
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")
_OWN_FOLDERS = ("XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "TMPDIR")


class Proof(NamedTuple):
    fires: bool | None  # None if that could not be found out
    detail: str
    fix: str | None = None


def prove_all() -> Iterator[Proof]:
    """For each host, in each project that it is installed for."""
    here = Path.cwd()
    for setup in (each() for each in SETUPS.values()):
        try:
            projects = plan.listed(setup)
            for key, entry in projects.items():
                project = Path(entry.get("folder", here))
                is_here = installed.project_of(str(here), projects) == key
                yield prove(setup, here if is_here else project)
            yield from _left_by_earlier_release(setup, here)
        except SaysoError as error:
            if setup.list_file.exists():  # Otherwise its settings are no business of ours.
                yield Proof(False, f"{setup.title}: {error.detail}", _again(setup, here))


def prove(setup: Setup, folder: Path) -> Proof:
    def fails(why: str, fix: str = _again(setup, folder)) -> Proof:
        return Proof(False, f"The hook does NOT fire in {setup.title}, in {folder}: {why}.", fix)

    def unproven(why: str, fix: str) -> Proof:
        detail = f"It could not be proven that the hook fires in {setup.title}, in {folder}"
        return Proof(None, f"{detail}: {why}.", fix)

    if not folder.is_dir():
        return unproven("that folder is gone", "install again where the project is now")
    files = [each for each in (plan.shared_file(setup), setup.project_file(folder)) if each]
    if not (file := next((each for each in files if setup.commands_in(each)), None)):
        return fails(f"it is missing from {files[-1]}")
    if fault := setup.fault_in(read(file)):
        return fails(f"{file} is ignored, as {fault}", "correct that file")
    if not setup.program:
        return unproven("sayso cannot run that program", "ask it to run a command, and see a card")
    if not (program := shutil.which(setup.program)):
        return unproven(f"`{setup.program}` is not on PATH", "add it, and run `sayso hook check`")
    try:
        heard, said = _try(setup, Path(program).absolute(), folder)
    except (OSError, ValueError, TypeError, AttributeError) as error:
        return unproven(f"the trial could not be set up ({error})", "correct its settings")
    if installed.PROOF_WORDS in heard:
        return Proof(True, f"The hook fires in {setup.title}, in {folder}: it blocked a test call.")
    if blocked := _BLOCKED.search(heard):
        detail = f"The hook in {setup.title} blocks every call in {folder}: {blocked[1]}"
        return Proof(False, detail, _again(setup, folder))
    if model.OUTPUT in heard:
        more = "If that does not help, a variable or the managed settings turn its hooks off"
        return fails(f"a test call ran unasked{said}", f"{_again(setup, folder)}. {more}")
    return unproven(f"the program ran no test call{said}", "check that it starts")


def _left_by_earlier_release(setup: Setup, here: Path) -> Iterator[Proof]:
    for file in (here / name for name in setup.project_names):
        is_usual = file in (setup.user_file, setup.project_file(here))
        if not is_usual and setup.commands_in(file):
            detail = (
                f"The hook in {file} is from an earlier release, and {setup.title} can skip it."
            )
            yield Proof(None, detail, _again(setup, here))


def _again(setup: Setup, folder: Path) -> str:
    return f"run `sayso hook install {setup.host.name}` in {folder}"


def _try(setup: Setup, program: Path, folder: Path) -> tuple[str, str]:
    """What the model heard of its command, and the program's own last complaint."""
    with (
        tempfile.TemporaryDirectory(prefix="sayso-proof-", ignore_cleanup_errors=True) as name,
        model.Model() as stand_in,
    ):
        scratch = Path(name).resolve()
        trial = Trial(scratch / "settings", _stand_ins(folder, scratch / "project"), stand_in.url)
        launch = setup.prepare_trial(trial)
        variables = inherited("PATH", "HOME", "USER", "LANG") | dict.fromkeys(_OWN_FOLDERS, name)
        variables |= dict.fromkeys(_PROXIES, stand_in.url)
        variables |= dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1")
        variables |= launch.variables | {installed.PROOF_VARIABLE: str(folder)}
        with (log := scratch / "log").open("wb") as stderr:
            process = subprocess.Popen(
                [program, *launch.arguments],
                cwd=trial.folders[folder],
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=stderr,
                start_new_session=True,
            )
        try:
            end = time.monotonic() + PATIENCE
            while (
                not stand_in.done.wait(0.05) and process.poll() is None and time.monotonic() < end
            ):
                pass
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        return stand_in.heard, _complaint(read(log))


def _stand_ins(folder: Path, top: Path) -> dict[Path, Path]:
    """Empty folders that lie in a repository as these do, which decides whose settings count."""
    root = Path(project_around(str(folder)) or folder)
    real = [each for each in (*reversed(folder.parents), folder) if each.is_relative_to(root)]
    (top / folder.relative_to(root)).mkdir(parents=True)
    write(top / ".git/HEAD", "ref: refs/heads/main\n")
    for name in ("objects", "refs"):
        (top / ".git" / name).mkdir()
    return {each: top / each.relative_to(root) for each in real}


def _complaint(log: str) -> str:
    lines = (line.strip() for line in log.splitlines())
    found = [
        each for each in lines if any(w in each.lower() for w in ("error", "expected", "invalid"))
    ]
    return f' (it said "{found[0][:200]}")' if found else ""
