"""The first program inside a started sandbox, and the way out for its `ssh`.

It runs there as a script with only the standard library, and has no more rights than the agent.
So it, and not the launcher, writes to the agent's home, where any file may be a link.
"""

import fcntl
import json
import os
import signal
import socket
import sys
import termios
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import urlsplit


def run(orders: dict[str, Any], command: list[str]) -> NoReturn:
    for name, answers in orders["answers"].items():
        _merge_into(Path(name), answers)
    for name, target in orders["links"].items():
        with suppress(OSError):  # the agent's own file of that name stays
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).symlink_to(target)
    _repeat_git_settings()
    terminal = next(filter(os.isatty, range(3)), None)
    if terminal is not None:
        with suppress(PermissionError):  # it leads a session already
            os.setsid()
        fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)
    if (child := os.fork()) == 0:
        _become(command, terminal)
    if address := orders["publisher"]:
        threading.Thread(target=_publish, args=(tuple(address),), daemon=True).start()
    # There is no shell here to bring a program back from Ctrl-Z.
    while os.WIFSTOPPED(status := os.waitpid(child, os.WUNTRACED)[1]):
        os.killpg(child, signal.SIGCONT)
    code = os.waitstatus_to_exitcode(status)
    os._exit(code if code >= 0 else 128 - code)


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
    link = Path.home() / ".config/git/config"
    with suppress(OSError, KeyError):
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(os.environ["GIT_CONFIG_SYSTEM"])
        (Path.home() / ".gitconfig").touch()  # for `git config --global` to write to


def _merge_into(path: Path, answers: dict[str, Any]) -> None:
    before = None
    with suppress(OSError, ValueError, RecursionError):
        before = json.loads(path.read_bytes()) if path.is_file() else None
    if (after := _merged(before, answers)) != before:
        with suppress(OSError):  # then the agent asks its questions
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            path.write_text(json.dumps(after))


def _merged(old: object, new: object) -> object:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return new


def _publish(launcher: tuple[str, int]) -> None:
    """Keeps one connection to the launcher waiting, on which that names the port that it wants."""
    with suppress(OSError):
        while port := (visitor := socket.create_connection(launcher)).recv(2, socket.MSG_WAITALL):
            threading.Thread(target=_admit, args=(visitor, port), daemon=True).start()


def _admit(visitor: socket.socket, port: bytes) -> None:
    with visitor:
        for host in ("127.0.0.1", "::1"):
            with (
                suppress(OSError),
                socket.create_connection((host, int.from_bytes(port))) as server,
            ):
                back = threading.Thread(target=_copy, args=(server.fileno(), visitor), daemon=True)
                back.start()
                _copy(visitor.fileno(), server)
                back.join()
                return


def _copy(source: int, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := os.read(source, 65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def tunnel(host: str, port: str) -> None:
    """Joins stdin and stdout to a connection through the door."""
    door = urlsplit(os.environ["HTTPS_PROXY"])
    target = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    with socket.create_connection((door.hostname, door.port or 80)) as link:
        link.sendall(f"CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n\r\n".encode())
        answer = link.makefile("rb")
        is_open = answer.readline().split()[1:2] == [b"200"]
        while answer.readline().strip():
            pass
        if is_open:
            threading.Thread(target=_copy, args=(0, link), daemon=True).start()
        # ssh would not show the door's refusal.
        output = sys.stdout if is_open and answer.peek(1)[:6] != b"sayso:" else sys.stderr
        while data := answer.read1():
            output.buffer.write(data)
            output.flush()


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["tunnel", host, port]:
            tunnel(host, port)
        case ["run", orders, *command]:
            run(json.loads(Path(orders).read_bytes()), command)
