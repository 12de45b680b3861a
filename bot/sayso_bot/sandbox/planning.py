"""Decides what one agent's sandbox holds, and refuses one that would expose the gate."""

import os
import shlex
import sys
import sysconfig
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sayso import profile
from sayso_adapters.linux import mounts
from sayso_adapters.linux.code_guard import PACKAGES, package_folder
from sayso_adapters.linux.sandbox import SYSTEM_PATH, Plan, SandboxError
from sayso_bot.home.calls import Terms
from sayso_bot.home.folder import Home
from sayso_bot.sandbox.project import all_state
from sayso_bot.sandbox.running import SOCKET

BIN, _LIB = Path("/sayso/bin"), Path("/sayso/lib")
_INHERITED = ("LANG", "LC_ALL", "TERM", "TZ")


def plan(home: Home, terms: Terms, workdir: Path, variables: Sequence[str]) -> Plan:
    gate_files = [home.path, home.config_file, home.server_key_file, home.secrets_key_file]
    gate_files += [home.path / Path(name).expanduser() for name in terms.private_files if name]
    return replace(
        plan_apart_from(gate_files, workdir, variables, terms.private_variables),
        network=terms.has_network,
        os_user=terms.os_user,
    )


def plan_apart_from(
    gate_files: Sequence[Path],
    workdir: Path,
    variables: Sequence[str],
    gate_variables: Sequence[str] = (),
) -> Plan:
    hidden = [*gate_files, profile.folder().absolute(), all_state()]
    if chosen := os.environ.get("SAYSO_PROFILE"):
        hidden.append(profile.locate(chosen).absolute())
    _require_apart(workdir, hidden)
    python = Path(sys.base_prefix, "bin", f"python{sysconfig.get_python_version()}").resolve()
    if not python.exists():
        python = Path(sys.executable).resolve()
    libraries = {Path(sys.base_prefix, name).resolve() for name in ("lib", sys.platlibdir)}
    start = f"import sys; sys.path.append('{_LIB}'); from sayso.__main__ import main; main()"
    launcher = shlex.join([str(python), "-I", "-S", "-c", start])
    return Plan(
        workdir=workdir,
        shown={
            **{path: path for path in (python, *libraries) if path.exists()},
            _LIB / "sayso": package_folder("sayso"),
        },
        scripts={BIN / "sayso": f'#!/bin/sh\nexec {launcher} "$@"\n'},
        hidden=hidden,
        environment=_environment(workdir, variables, gate_variables),
        network=False,
        os_user=None,
        python=python,
    )


def _require_apart(workdir: Path, gate_files: Sequence[Path]) -> None:
    """Refuses instead of masking, since a mask is lost when a folder above it is renamed."""
    if mounts.is_system(workdir):
        raise SandboxError(f"{workdir} is a system folder. Give the agent a folder of its own.")
    for path in gate_files:
        if mounts.overlaps(workdir, path):
            raise SandboxError(
                f"The work folder {workdir} would expose {path}, which is private to sayso. "
                "Choose a folder apart from it."
            )
    code = [
        *map(package_folder, PACKAGES),
        *(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib", "scripts")),
    ]
    # Whatever lands on the import path runs outside the sandbox, at saysod's next start.
    roots = [Path(entry).absolute() for entry in (*sys.path, sys.executable, sys.argv[0])]
    exposed = [path for path in code if mounts.overlaps(workdir, path)]
    exposed += [path for path in roots if mounts.holds(workdir, path)]
    if exposed:
        raise SandboxError(
            f"The work folder {workdir} would let the agent change sayso's own code in "
            f"{exposed[0]}. Choose another folder, or install sayso outside this one."
        )


def _environment(
    workdir: Path, variables: Sequence[str], gate_variables: Sequence[str]
) -> dict[str, str]:
    for name in variables:
        if name.upper().startswith("SAYSO_") or name in gate_variables:
            raise SandboxError(f"--env {name}: sayso's own variables never go in. Leave it out.")
        if name.startswith("LD_"):
            raise SandboxError(
                f"--env {name}: it could load code before privileges are dropped. "
                f"Set it in the command instead: `env {name}=... COMMAND`."
            )
        if name not in os.environ:
            raise SandboxError(f"--env {name}: no such variable is set. Export it, then name it.")
    passed = {name: os.environ[name] for name in (*_INHERITED, *variables) if name in os.environ}
    return {
        "HOME": str(workdir),
        **passed,
        "PATH": f"{BIN}:{passed.get('PATH', SYSTEM_PATH)}",
        "SAYSO_URL": f"unix:{SOCKET}",
    }
