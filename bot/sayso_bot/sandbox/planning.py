"""Decides what one agent's sandbox holds, and refuses one that would expose the gate."""

import os
import shlex
import sys
import sysconfig
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

from sayso import profile
from sayso_adapters.linux import mounts
from sayso_adapters.linux.code_guard import PACKAGES
from sayso_adapters.linux.sandbox import SYSTEM_PATH, Plan, SandboxError
from sayso_bot.home.opening import OpenHome
from sayso_bot.sandbox.project import all_state
from sayso_bot.sandbox.running import SOCKET
from sayso_config.loading import read
from sayso_gate.permission import NETWORK
from sayso_gate.principal import Kind, Principal

BIN, _LIB = Path("/sayso/bin"), Path("/sayso/lib")
_INHERITED = ("LANG", "LC_ALL", "TERM", "TZ")


def plan(opened: OpenHome, agent: Principal, workdir: Path, variables: Sequence[str]) -> Plan:
    if agent.kind is Kind.HUMAN:
        raise SandboxError(
            f"`{agent.name}` is a human, and the command would act with their authority. "
            "Name an agent; `saysod agent add NAME` adds one."
        )
    settings = list(_strings(tomllib.loads(read(opened.home.config_file))))
    return replace(
        plan_apart_from(_gate_files(opened, settings), workdir, variables, settings),
        network=opened.gate.rules.permissions.holds(agent, NETWORK),
        os_user=agent.os_user,
    )


def plan_apart_from(
    gate_files: Sequence[Path],
    workdir: Path,
    variables: Sequence[str],
    settings: Sequence[str] = (),
) -> Plan:
    """`settings` are the texts in the gate's config, for a launcher that may read it."""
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
            _LIB / "sayso": _package("sayso"),
        },
        scripts={BIN / "sayso": f'#!/bin/sh\nexec {launcher} "$@"\n'},
        hidden=hidden,
        environment=_environment(workdir, variables, settings),
        network=False,
        os_user=None,
        python=python,
        notes=all_state(),
    )


def _package(name: str) -> Path:
    return Path(str(files(name)))


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)


def _gate_files(opened: OpenHome, settings: Sequence[str]) -> list[Path]:
    home, server = opened.home, opened.config.server
    store = (home.path / opened.config.store.url.removeprefix("sqlite:")).resolve()
    named = [
        *(home.path, home.config_file, home.server_key_file, home.secrets_key_file),
        *(f"{store}{suffix}" for suffix in ("", "-wal", "-shm")),
        *(server.tls_cert, server.tls_key, server.socket),
        *(text.removeprefix("file:") for text in settings if text.startswith("file:")),
    ]
    return [home.path / Path(str(path)).expanduser() for path in named if path]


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
        *map(_package, PACKAGES),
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
    workdir: Path, variables: Sequence[str], settings: Sequence[str]
) -> dict[str, str]:
    for name in variables:
        if name.upper().startswith("SAYSO_") or f"env:{name}" in settings:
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
