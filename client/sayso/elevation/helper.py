"""The program that sudo starts as root: bind again, redeem, run once, report."""

import os
import pwd
import resource
import signal
import sys
import tempfile
from pathlib import Path

from sayso.binding import ACTION, Binding
from sayso.client import Client
from sayso.elevation import CONFIG, COPIES, caller, child, copies, helper_input, installation
from sayso.errors import CannotRun, Invalid, Refused, SaysoError


def main() -> int:
    try:
        return _elevate()
    except SaysoError as error:
        print(f"sayso: {error.detail}", file=sys.stderr)
        return error.exit_code


def _elevate() -> int:
    if os.getuid() != 0:
        raise Invalid("not_root", "The elevation helper is for sudo to start. Use: sayso run --as")
    installation.require_root_only(installation.own_files())
    _reset_inherited_state()
    user, gate = caller.from_sudo(os.environ), installation.connect(CONFIG)
    data = sys.stdin.buffer.read(helper_input.MAX_BYTES + 1)
    if not data:
        _require_cap_redeem(gate)
        return 0
    token, command = helper_input.decode(data)
    target = command.target()
    # As root, whether a binding matched would tell the caller about files that it cannot read.
    with caller.acting_as(user):
        try:
            bound = command.bind()
        except Invalid as error:
            raise Refused("command_changed", f"Nothing ran. {error.detail}") from None
    request = gate.redeem_for(user.pw_name, token, ACTION, bound.params)
    try:
        status = _run(bound, target)
    except CannotRun as error:
        _report(gate, request["id"], error.exit_code)
        raise
    _report(gate, request["id"], status)
    return status if status >= 0 else 128 - status


def _reset_inherited_state() -> None:
    """Undo what the caller could have set to cut the command short, or to put it off."""
    os.umask(0o022)
    for number in (signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU):
        signal.signal(number, signal.SIG_IGN)
    try:
        for limit in (resource.RLIMIT_FSIZE, resource.RLIMIT_CPU):
            resource.setrlimit(limit, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    except (OSError, ValueError):
        raise Invalid(
            "limited", "A limit on file size or CPU time cannot be lifted. Run without `ulimit`."
        ) from None


def _require_cap_redeem(gate: Client) -> None:
    try:
        may_redeem = any(held["name"] == "cap-redeem" for held in gate.whoami()["capabilities"])
    except Refused:
        may_redeem = False
    if not may_redeem:
        raise Invalid(
            "no_cap_redeem",
            "The gate does not let the elevation helper redeem. Its config needs a principal "
            'with os_user = "root" that holds cap-redeem.',
        )


def _run(bound: Binding, target: pwd.struct_passwd) -> int:
    try:
        COPIES.mkdir(mode=0o711, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=COPIES) as name:
            folder = Path(name)
            os.chown(folder, 0, target.pw_gid)
            folder.chmod(0o750)
            executable, argv = copies.substitute(bound, folder)
            return child.run(executable, argv, bound.params["env"], target)
    except OSError as error:
        raise CannotRun(
            "cannot_run", f"Cannot use {COPIES}: {error.strerror}. Put that right, then ask again."
        ) from None


def _report(gate: Client, request_id: str, status: int) -> None:
    try:
        gate.report(request_id, status == 0, exit_status=status)
    except SaysoError as error:
        print(f"sayso: Exit status {status} was not recorded. {error.detail}", file=sys.stderr)
