"""Adds the agent's settings and the user's tools to a sandbox's plan."""

import os
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from sayso_adapters.agents.wiring import BRIEFING, HOME, Wiring, briefing
from sayso_adapters.linux.sandbox import SYSTEM_PATH, Plan, SandboxError
from sayso_bot.sandbox.planning import BIN
from sayso_bot.sandbox.project import is_project
from sayso_bot.sandbox.start.ports import PUBLISHER
from sayso_bot.sandbox.start.private_home import with_private_home
from sayso_bot.sandbox.start.toolchains import Toolchains

_HERE = Path(__file__).parent
_INSIDE, _ORDERS = Path("/sayso/inside.py"), Path("/sayso/orders.py")
_INSIDE_PORTS = Path("/sayso/inside_ports.py")
_PREFERENCES = (
    *("COLORTERM", "COLORFGBG", "NO_COLOR", "FORCE_COLOR", "TERM_PROGRAM", "TERM_PROGRAM_VERSION"),
    *("LC_CTYPE", "USER", "LOGNAME", "SHELL", "VIRTUAL_ENV", "CONDA_PREFIX"),
)
# ssh finds its own files by the account's home, and not by HOME.
_SSH_CONFIG = """\
ProxyCommand {tunnel} %h %p
IdentityFile {home}/.ssh/id_ed25519
UserKnownHostsFile {home}/.known_hosts
StrictHostKeyChecking accept-new
"""


def find_program(name: str, workdir: Path) -> Path:
    """A name with a slash is relative to the work folder, where the program starts."""
    if name == "sayso":
        return BIN / name
    path = ":".join(str(workdir / entry) for entry in _users_path())
    if found := shutil.which(workdir / name if "/" in name else name, path=path):
        return Path(found)
    raise SandboxError(f"There is no program `{name}`. Install it, or give its path.")


def furnish(
    plan: Plan, wiring: Wiring, command: Sequence[str], *, publishes: bool
) -> tuple[Plan, list[str]]:
    """The plan, and the words that start the command in it."""
    program, home = find_program(command[0], plan.workdir), Path.home()
    tools = _toolchains(plan, home.resolve())
    tools.add_users(os.environ)
    tools.add_program(program)
    tools.add_interpreter(program)
    personal = {HOME / name: found for name in wiring.personal if (found := tools.add(home / name))}
    orders = {
        "answers": {str(path): answers for path, answers in wiring.answers.items()},
        "links": {str(path): str(target) for path, target in personal.items()},
        "publisher": PUBLISHER if publishes else None,
    }
    folders = [str(BIN), *_users_path(), f"{HOME}/.local/bin", *SYSTEM_PATH.split(":")]
    path = ":".join(dict.fromkeys(folders))
    python = [str(plan.python), "-I", "-S"]
    at_home = {name: text for name, text in wiring.files.items() if name.is_relative_to(HOME)}
    scripts = {
        **{name: text for name, text in wiring.files.items() if name not in at_home},
        BRIEFING: briefing(),
        **{each: (_HERE / each.name).read_text() for each in (_INSIDE, _INSIDE_PORTS)},
        _ORDERS: f"ORDERS = {orders!a}\n",
        # A login shell would start again from the system's PATH.
        Path("/etc/profile.d/zz-sayso.sh"): f"export PATH={shlex.quote(path)}\n",
    }
    if not plan.network:
        ssh = _SSH_CONFIG.format(tunnel=shlex.join([*python, str(_INSIDE_PORTS)]), home=HOME)
        scripts[Path("/etc/ssh/ssh_config")] = ssh
    plan = replace(
        plan,
        shown={**plan.shown, **{each: each for each in tools.shown()}},
        links=tools.links(),
        hidden=[*plan.hidden, *tools.credentials()],
        scripts={**plan.scripts, **scripts},
        environment={
            **{name: os.environ[name] for name in _PREFERENCES if name in os.environ},
            **tools.environment,
            **plan.environment,
            **wiring.environment,
            "HOME": str(HOME),
            "PATH": path,
        },
    )
    words = [*python, str(_INSIDE), str(program), *wiring.with_arguments(command[1:])]
    return with_private_home(plan, at_home), words


def _users_path() -> list[str]:
    return [entry for entry in os.environ.get("PATH", SYSTEM_PATH).split(":") if entry]


def _toolchains(plan: Plan, home: Path) -> Toolchains:
    private = {path.resolve() for path in plan.hidden} | {plan.workdir, home / ".ssh"}

    @cache
    def is_off_limits(path: Path) -> bool:
        is_top = path == path.parent
        return path in private or is_project(path) or (not is_top and is_off_limits(path.parent))

    return Toolchains(home, plan.workdir, is_off_limits)
