"""The program that sudo starts as root: bind again, redeem, run once, report."""

import os
import pwd
import resource
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sayso.binding import ACTION, Binding
from sayso.client import Client
from sayso.elevation import CONFIG, COPIES, caller, child, copies, helper_input, installation
from sayso.errors import CannotRun, Invalid, Refused, SaysoError


def main() -> int:
    try:
        return _elevate()
    except SaysoError as error:
        _say(error.detail)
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
        print(helper_input.VERSION)
        return 0
    # As root, whether a binding matched would tell the caller about files that it cannot read.
    with caller.acting_as(user):
        token, command = helper_input.decode(helper_input.load(data))
        target = command.target()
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
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=COPIES)))
            os.chown(folder, 0, target.pw_gid)
            folder.chmod(0o750)
            executable, argv = copies.substitute(bound, folder)
            stdin = copies.stdin_file(bound, folder)
            cwd = None
            if bound.params.get("empty_cwd"):
                cwd = stack.enter_context(_empty_folder(target))
            return child.run(executable, argv, bound.params["env"], target, stdin, cwd)
    except OSError as error:
        raise CannotRun(
            "cannot_run", f"Cannot use {COPIES}: {error.strerror}. Put that right, then ask again."
        ) from None


@contextmanager
def _empty_folder(target: pwd.struct_passwd) -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="cwd-", dir=COPIES))
    os.chown(folder, target.pw_uid, target.pw_gid)
    try:
        yield folder
    finally:
        try:
            folder.rmdir()
        except OSError:
            _say(f"The files that the command wrote in its folder are in {folder}.")


def _say(text: str) -> None:
    print(f"sayso: {text}", file=sys.stderr)


def _report(gate: Client, request_id: str, status: int) -> None:
    try:
        gate.report(request_id, status == 0, exit_status=status)
    except SaysoError as error:
        _say(f"Exit status {status} was not recorded. {error.detail}")
