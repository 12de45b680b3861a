"""The first program inside a started sandbox.

It runs there as a script with only the standard library, and has no more rights than the agent.
So it, and not the launcher, writes to the agent's home, where any file may be a link.
"""

# It loads afresh at each start, and pathlib, typing or json would double the time that this takes.
# ruff: noqa: PTH103, PTH108, PTH111, PTH113, PTH120, PTH123, PTH211

from __future__ import annotations

import fcntl
import os
import signal
import sys
import termios
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn


def run(orders: dict[str, Any], command: list[str]) -> NoReturn:
    for name, answers in orders["answers"].items():
        _merge_into(name, answers)
    for name, target in orders["links"].items():
        with suppress(OSError):  # the agent's own file of that name stays
            os.makedirs(os.path.dirname(name), exist_ok=True)
            os.symlink(target, name)
    _repeat_git_settings()
    terminal = next(filter(os.isatty, range(3)), None)
    if terminal is not None:
        with suppress(PermissionError):  # it leads a session already
            os.setsid()
        fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)
    waiting, ready = os.pipe()
    if (child := os.fork()) == 0:
        os.close(ready)
        os.read(waiting, 1)  # until the witness is in place
        _become(command, terminal)
    if terminal is not None:
        _fork_witness(child, ready)
    os.close(ready)
    os.close(waiting)
    if address := orders["publisher"]:
        __import__("inside_ports").publish(tuple(address))
    # There is no shell here to bring a program back from Ctrl-Z.
    while True:
        process, status = os.waitpid(-1, os.WUNTRACED)
        if os.WIFSTOPPED(status):
            with suppress(ProcessLookupError):
                os.killpg(child, signal.SIGCONT)
        elif process == child:
            break
    code = os.waitstatus_to_exitcode(status)
    os._exit(code if code >= 0 else 128 - code)


def _fork_witness(group: int, ready: int) -> None:
    """An idle process that Ctrl-Z surely stops. The program may go on while its children do not."""
    os.setpgid(group, group)
    if os.fork() == 0:
        try:
            signal.pthread_sigmask(signal.SIG_SETMASK, signal.valid_signals() - {signal.SIGTSTP})
            os.setpgid(0, group)
            os.close(ready)
            while True:
                signal.pause()
        finally:
            os._exit(0)


def _become(command: list[str], terminal: int | None) -> NoReturn:
    os.setpgid(0, 0)
    if terminal is not None:
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        os.tcsetpgrp(terminal, os.getpid())
    for number in (signal.SIGTTOU, signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        print(f"sayso: cannot run {command[0]} in the sandbox: {error.strerror}", file=sys.stderr)
        os._exit(127 if isinstance(error, FileNotFoundError) else 126)


def _repeat_git_settings() -> None:
    """The user's identity comes as git's system settings, which some agents switch off."""
    with suppress(OSError, KeyError):
        os.symlink(
            os.environ["GIT_CONFIG_SYSTEM"], _cleared(os.path.expanduser("~/.config/git/config"))
        )
        # For `git config --global` to write to.
        os.close(os.open(os.path.expanduser("~/.gitconfig"), os.O_CREAT | os.O_NONBLOCK, 0o666))


def _merge_into(path: str, answers: dict[str, Any]) -> None:
    import json

    before = None
    if os.path.isfile(path):
        with suppress(OSError, ValueError, RecursionError), open(path, "rb") as old:
            before = json.load(old)
    if (after := _merged(before, answers)) != before:
        with suppress(OSError), open(_cleared(path), "w") as new:  # or the agent asks its questions
            json.dump(after, new)


def _cleared(path: str) -> str:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with suppress(FileNotFoundError):
        os.unlink(path)
    return path


def _merged(old: object, new: object) -> object:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return new


if __name__ == "__main__":
    sys.path.append(os.path.dirname(__file__))
    run(__import__("orders").ORDERS, sys.argv[1:])
