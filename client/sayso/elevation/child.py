"""Run the command with no way for its caller to type at it.

It gets pipes, never the caller's own streams: a pager on a terminal offers a shell, and root
could reopen for writing a file that the caller had only opened for reading.
"""

import os
import pwd
import select
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from sayso.errors import CannotRun

_FORWARDED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_FULL_PIPE = 1 << 20


def run(
    executable: str,
    argv: list[str],
    env: dict[str, str],
    user: pwd.struct_passwd,
    stdin: Path,
    cwd: Path | None,
) -> int:
    """Return the exit status, or minus the signal that ended the command."""
    (out, out_end), (err, err_end) = os.pipe(), os.pipe()
    for end in (out_end, err_end):
        os.fchown(end, user.pw_uid, user.pw_gid)  # So that the command can open /dev/stdout.
    source = os.open(stdin, os.O_RDONLY)
    try:
        # With no `cwd` it is inherited: looking it up again by name could lead elsewhere.
        child = subprocess.Popen(
            argv,
            executable=executable,
            env=env,
            cwd=cwd,
            stdin=source,
            stdout=out_end,
            stderr=err_end,
            start_new_session=True,
            user=user.pw_uid,
            group=user.pw_gid,
            extra_groups=os.getgrouplist(user.pw_name, user.pw_gid),
        )
    except OSError as error:
        raise CannotRun.because(argv[0], error) from None
    finally:
        for descriptor in (source, out_end, err_end):
            os.close(descriptor)

    def forward(number: int, _frame: object) -> None:
        if child.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, number)

    for number in _FORWARDED:
        signal.signal(number, forward)
    _relay(child, {out: 1, err: 2})
    return child.wait()


def _relay(child: subprocess.Popen[bytes], streams: dict[int, int]) -> None:
    # Until the command ends, and not until the pipes do: a daemon that it starts may keep them.
    ended = False
    while streams and not ended:
        ended = child.poll() is not None
        for pipe in select.select(list(streams), [], [], 0 if ended else 0.1)[0]:
            if not _pass_on(os.read(pipe, _FULL_PIPE), streams[pipe]):
                os.close(pipe)
                del streams[pipe]


def _pass_on(data: bytes, stream: int) -> bool:
    """False once either side has closed."""
    rest = data
    with suppress(OSError):
        while rest:
            with suppress(BlockingIOError):
                rest = rest[os.write(stream, rest) :]
            if rest:
                select.select([], [stream], [])
    return bool(data) and not rest
