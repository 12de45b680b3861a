"""The caller's side: reach the helper through sudo."""

import os
import subprocess
import tempfile
from typing import NoReturn

from sayso.elevation import LAUNCHER, helper_input
from sayso.elevation.command import PATH, Command
from sayso.errors import Invalid, Refused, Unreachable

_SUDO = ["sudo", "-n", str(LAUNCHER)]
_ENV = {"PATH": PATH}


def check_helper() -> None:
    """Find out before anyone is asked. Given no input, the helper only checks itself."""
    try:
        LAUNCHER.stat()
        done = subprocess.run(
            _SUDO, env=_ENV, input="", capture_output=True, text=True, errors="replace"
        )
    except OSError as error:
        raise Invalid(
            "no_elevation",
            f"--as needs sudo and the elevation helper ({error.filename}: {error.strerror}). "
            "The operator sets it up with `saysod install`. Leave --as out to run as yourself.",
        ) from None
    cause = done.stderr.strip().removeprefix("sayso: ")
    for kind in (Invalid, Unreachable, Refused):
        if done.returncode == kind.exit_code:
            raise kind("no_elevation", cause)
    if done.returncode:
        raise Refused(
            "no_elevation",
            f"sudo would not start the elevation helper ({cause}). That takes cap-elevate and the "
            "group sayso-elevate, which `saysod permission sync` grants, and no sandbox.",
        )
    if done.stdout.strip() != helper_input.VERSION:
        raise Invalid(
            "no_elevation",
            "The elevation helper is from another release of sayso. "
            "The operator updates it with: sudo saysod install",
        )


def exec_helper(token: str, command: Command) -> NoReturn:
    """Become sudo, so that signals reach the helper and its exit status is this process's."""
    with tempfile.TemporaryFile() as file:
        file.write(helper_input.save(helper_input.encode(token, command)))
        file.seek(0)
        os.dup2(file.fileno(), 0)
        os.set_inheritable(0, True)
        os.execvpe(_SUDO[0], _SUDO, _ENV)
