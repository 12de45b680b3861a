"""Starts a command under bubblewrap."""

import os
import pwd
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from socket import socket
from tempfile import TemporaryFile
from typing import IO

from sayso_adapters.linux import listeners, mounts, seccomp

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

_ISOLATION = (
    *("--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"),
    *("--new-session", "--die-with-parent", "--cap-drop", "ALL", "--chdir", "/"),
)
# The devices inside are the host's own, and root could change their modes as their owner.
_READ_ONLY_DEVICES = ("--mount", "sh", "-c", 'mount -o remount,bind,ro /dev && exec "$@"', "sh")


class SandboxError(OSError):
    """The sandbox cannot be set up, so nothing runs."""


@dataclass(frozen=True, slots=True)
class Plan:
    workdir: Path  # resolved
    shown: Mapping[Path, Path]  # read-only: the path inside, and its source
    scripts: Mapping[Path, str]
    hidden: Sequence[Path]
    environment: Mapping[str, str]
    network: bool
    os_user: str | None
    python: Path  # one that runs inside
    writable: Mapping[Path, Path] = field(default_factory=dict)  # like `shown`
    # Addresses on the loopback inside, where the launcher is to accept the connections.
    ports: Sequence[tuple[str, int]] = ()


class Sandbox:
    def __init__(self, plan: Plan) -> None:
        """Raises unless a trial run shows that the plan works here."""
        if sys.platform != "linux":
            raise SandboxError(
                "The sandbox needs Linux. Here, run the agent in a container or a virtual "
                "machine, with a key from `saysod key issue`."
            )
        self._plan = plan
        self._outside = [_bubblewrap(plan.workdir)]
        self._options = [*_ISOLATION, *(() if plan.network else ("--unshare-net",))]
        self._inside = [_tool("env", "coreutils"), "--chdir", str(plan.workdir), "--"]
        self._as_user: list[str] = []
        self._uid = os.geteuid()
        if self._uid == 0:
            self._drop_root()
        else:
            self._options.append("--unshare-user")
        for name, value in plan.environment.items():
            self._options += ["--setenv", name, value]
        writable = {plan.workdir: plan.workdir, **plan.writable}
        self._options += mounts.arguments(writable, plan.shown, plan.hidden, network=plan.network)
        self._try()

    def start(
        self, command: Sequence[str], stderr: int | None = None, handover: socket | None = None
    ) -> subprocess.Popen[bytes]:
        """Killing the process, or the thread that started it, ends all that is inside.

        A listening socket for each of the plan's ports comes out through `handover`.
        """
        first = listeners.command(self._plan.python, handover, self._plan.ports) if handover else []
        with ExitStack() as stack:
            files: list[IO[bytes]] = []

            def passed(content: bytes = b"") -> str:
                files.append(stack.enter_context(TemporaryFile(buffering=0, dir="/tmp")))
                files[-1].write(content)
                return str(files[-1].fileno())

            options = ["--seccomp", passed()]
            seccomp.write_filter(files[0], as_root=self._uid == 0)
            for path, text in self._plan.scripts.items():
                options += ["--dir", str(path.parent), "--perms", "0755"]
                options += ["--file", passed(os.fsencode(text)), str(path)]
            # In a file, since anyone can read a command line and these hold the variables.
            listed = passed(b"".join(os.fsencode(w) + b"\0" for w in (*options, *self._options)))
            for file in files:
                file.seek(0)
            return subprocess.Popen(
                [
                    *self._outside,
                    "--args",
                    listed,
                    "--",
                    *self._as_user,
                    *first,
                    *self._inside,
                    *command,
                ],
                env={"PATH": SYSTEM_PATH},  # bubblewrap's own environment is readable inside
                pass_fds=[each.fileno() for each in (*files, handover) if each],
                stderr=stderr,
                umask=0o022,
            )

    def _drop_root(self) -> None:
        """Root mounts, as only it may reach every source, and then gives up all that it can."""
        if name := self._plan.os_user:
            try:
                user = pwd.getpwnam(name)
            except KeyError:
                raise SandboxError(
                    f"The OS user {name} does not exist. Run `saysod permission sync --apply`."
                ) from None
            self._uid, gid, groups = user.pw_uid, user.pw_gid, "--init-groups"
        else:
            owner = self._plan.workdir.stat()
            self._uid, gid, groups = owner.st_uid, owner.st_gid, "--clear-groups"
        for needed_by_setpriv in ("CAP_SETUID", "CAP_SETGID", "CAP_SETPCAP"):
            self._options += ["--cap-add", needed_by_setpriv]
        self._outside[:0] = [_tool("unshare", "util-linux"), *_READ_ONLY_DEVICES]
        self._as_user = [
            *(_tool("setpriv", "util-linux"), f"--reuid={self._uid}", f"--regid={gid}", groups),
            *("--bounding-set=-all", "--inh-caps=-all", "--ambient-caps=-all", "--"),
        ]

    def _try(self) -> None:
        """Tells a failed set-up from a failed command, which bubblewrap's exit status does not."""
        trial = self.start(["/bin/sh", "-c", "test -w ."], stderr=subprocess.PIPE)
        said = trial.communicate()[1].decode(errors="replace").strip()
        if trial.returncode == 0:
            return
        if not said or said.startswith((f"{_tool('env', 'coreutils')}:", "env:")):
            raise SandboxError(
                f"The command would run as uid {self._uid}, which cannot write to the work "
                f"folder. Run `chown -R {self._uid} {self._plan.workdir}`, or choose another."
            )
        raise SandboxError(
            f"The sandbox cannot be set up: {said}\nIt needs bubblewrap 0.5 or later and the "
            "right to make namespaces. Check the sysctls user.max_user_namespaces and "
            "kernel.apparmor_restrict_unprivileged_userns, and the limits of any container."
        )


def _bubblewrap(workdir: Path) -> str:
    found = _tool("bwrap", "bubblewrap", os.environ.get("PATH", SYSTEM_PATH))
    if mounts.holds(workdir, Path(found).absolute()):
        raise SandboxError(
            f"{found} is in the work folder, so the agent may have put it there. "
            "Take that folder off PATH."
        )
    return found


def _tool(name: str, package: str, path: str = SYSTEM_PATH) -> str:
    if found := shutil.which(name, path=path):
        return found
    raise SandboxError(f"The sandbox needs `{name}`. Install the package {package}.")
