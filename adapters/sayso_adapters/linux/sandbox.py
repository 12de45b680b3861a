"""Starts a command under bubblewrap."""

import os
import pwd
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from socket import socket
from tempfile import TemporaryFile
from typing import IO

from sayso_adapters.linux import listeners, mounts, seccomp
from sayso_adapters.linux.etc_parts import EtcParts

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

_ISOLATION = (
    *("--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"),
    *("--new-session", "--die-with-parent", "--cap-drop", "ALL", "--chdir", "/"),
)
# The devices inside are the host's own, and root could change their modes as their owner.
_READ_ONLY_DEVICES = ("--mount", "sh", "-c", 'mount -o remount,bind,ro /dev && exec "$@"', "sh")
_MOST_ARGUMENTS = 7000  # bubblewrap takes 9,000, and /etc needs some of them
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_APPARMOR_FIX = """\
AppArmor keeps ordinary users from making namespaces here. To let bubblewrap make them, run:
  echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' |
    sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap"""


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
    links: Mapping[Path, Path] = field(default_factory=dict)  # each with its target


def owner_inside(plan: Plan) -> tuple[int, int]:
    """The user and the group that the command runs as."""
    if os.geteuid() != 0:
        return os.geteuid(), os.getegid()
    if not plan.os_user:
        owner = plan.workdir.stat()
        return owner.st_uid, owner.st_gid
    try:
        user = pwd.getpwnam(plan.os_user)
    except KeyError:
        raise SandboxError(
            f"The OS user {plan.os_user} does not exist. Run `saysod permission sync --apply`."
        ) from None
    return user.pw_uid, user.pw_gid


@contextmanager
def checking_usable(workdir: Path) -> Iterator[None]:
    """A quick check of the machine, for before anything is set up. The block runs meanwhile."""
    require_linux()
    as_user = ["--unshare-user"] if os.geteuid() else []
    mounted = ["--ro-bind", "/", "/", "--proc", "/proc"]
    with subprocess.Popen(
        [_bubblewrap(workdir), *as_user, *_ISOLATION, "--unshare-net", *mounted, "true"],
        env={"PATH": SYSTEM_PATH},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    ) as trial:
        yield
        seccomp.library()
        said = trial.communicate()[1]
    if trial.returncode:
        raise _cannot_set_up(said.decode(errors="replace").strip())


class Sandbox:
    def __init__(self, plan: Plan, private: Sequence[Path]) -> None:
        """`private` is what `private_files` found. A plan with ports is tried only if it fails."""
        require_linux()
        self._plan = plan
        self._outside = [_bubblewrap(plan.workdir)]
        self._options = [*_ISOLATION, *(() if plan.network else ("--unshare-net",))]
        self._inside = [_tool("env", "coreutils"), "--chdir", str(plan.workdir), "--"]
        self._inside.append(f"PWD={plan.workdir}")  # bubblewrap sets it to where it starts
        self._as_user: list[str] = []
        self._uid = os.geteuid()
        if self._uid == 0:
            self._drop_root()
        else:
            self._options.append("--unshare-user")
        for name, value in plan.environment.items():
            self._options += ["--setenv", name, value]
        writable = {plan.workdir: plan.workdir, **plan.writable}
        self._options += mounts.arguments(
            writable,
            plan.shown,
            plan.hidden,
            network=plan.network,
            links=plan.links,
            private=private,
            added=plan.scripts,
        )
        if len(self._options) > _MOST_ARGUMENTS:
            raise _too_many_masks(private)
        if not plan.ports:
            self.require_working()

    def start(
        self,
        command: Sequence[str],
        streams: Sequence[int | None] = (None, None, None),
        handover: socket | None = None,
    ) -> subprocess.Popen[bytes]:
        """Killing the process, or the thread that started it, ends all that is inside.

        `streams` replace stdin, stdout and stderr. A listening socket for each of the plan's ports
        comes out through `handover`. If they do not, `require_working` says why.
        """
        plan = self._plan
        first = (
            listeners.command(plan.python, handover, plan.ports, plan.workdir) if handover else []
        )
        with ExitStack() as stack:
            files: list[IO[bytes]] = []

            def passed(file: IO[bytes]) -> str:
                files.append(stack.enter_context(file))
                return str(file.fileno())

            def holding(content: bytes = b"") -> str:
                number = passed(TemporaryFile(buffering=0, dir="/tmp"))  # noqa: SIM115
                files[-1].write(content)
                return number

            options = ["--seccomp", holding()]
            seccomp.write_filter(files[0], as_root=self._uid == 0)
            for path, text in plan.scripts.items():
                options += ["--dir", str(path.parent), "--perms", "0755"]
                options += ["--file", holding(os.fsencode(text)), str(path)]
            options += EtcParts(plan.scripts, passed).arguments()
            # In a file, since anyone can read a command line and these hold the variables.
            listed = holding(b"".join(os.fsencode(w) + b"\0" for w in (*options, *self._options)))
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
                stdin=streams[0],
                stdout=streams[1],
                stderr=streams[2],
                umask=0o022,
            )

    def _drop_root(self) -> None:
        """Root mounts, as only it may reach every source, and then gives up all that it can."""
        self._uid, gid = owner_inside(self._plan)
        groups = "--init-groups" if self._plan.os_user else "--clear-groups"
        for needed_by_setpriv in ("CAP_SETUID", "CAP_SETGID", "CAP_SETPCAP"):
            self._options += ["--cap-add", needed_by_setpriv]
        self._outside[:0] = [_tool("unshare", "util-linux"), *_READ_ONLY_DEVICES]
        self._as_user = [
            *(_tool("setpriv", "util-linux"), f"--reuid={self._uid}", f"--regid={gid}", groups),
            *("--bounding-set=-all", "--inh-caps=-all", "--ambient-caps=-all", "--"),
        ]

    def require_working(self) -> None:
        """Tells a failed set-up from a failed command, which bubblewrap's exit status does not."""
        trial = self.start(["/bin/sh", "-c", "test -w ."], (None, None, subprocess.PIPE))
        said = trial.communicate()[1].decode(errors="replace").strip()
        if trial.returncode == 0:
            return
        if not said or said.startswith((f"{_tool('env', 'coreutils')}:", "env:")):
            raise SandboxError(
                f"The command would run as uid {self._uid}, which cannot write to the work "
                f"folder. Run `chown -R {self._uid} {self._plan.workdir}`, or choose another."
            )
        raise _cannot_set_up(said)


def require_linux() -> None:
    if sys.platform != "linux":
        raise SandboxError(
            "The sandbox needs Linux. Here, run the agent in a container or a virtual "
            "machine, with a key from `saysod key issue`."
        )


def _too_many_masks(private: Sequence[Path]) -> SandboxError:
    folders = Counter(path.parent for path in private)
    fullest = max(folders, key=folders.__getitem__, default="the system's folders")
    return SandboxError(
        f"The sandbox has too many files to hide, such as the private ones in {fullest}. "
        "Make that whole folder private with `chmod o-rx`, or move it."
    )


def _cannot_set_up(said: str) -> SandboxError:
    fix = (
        "It needs bubblewrap 0.5 or later and the right to make namespaces. Check the sysctls "
        "user.max_user_namespaces and kernel.apparmor_restrict_unprivileged_userns, and the "
        "limits of any container."
    )
    with suppress(OSError):
        if os.geteuid() and _APPARMOR_SWITCH.read_text().strip() == "1":
            fix = _APPARMOR_FIX
    return SandboxError(f"The sandbox cannot be set up: {said}\n{fix}")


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
