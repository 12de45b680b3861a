"""Makes listening sockets inside a sandbox's network, and hands them out.

Whoever holds one accepts the sandbox's connections itself, with no relay in between.
"""

import socket
from collections.abc import Sequence
from pathlib import Path

# Python changes two signals and the locale's variables, so both are put back for the command.
_SCRIPT = """
import _signal, _socket as s, posix, sys
if not posix.access(sys.argv[3], posix.W_OK | posix.X_OK):
    sys.exit(1)
out = s.socket(fileno=int(sys.argv[1]))
for address in sys.argv[2].split():
    host, port = address.rsplit(":", 1)
    each = s.socket(s.AF_INET6 if ":" in host else s.AF_INET)
    try:
        each.bind((host, int(port)))
    except OSError as error:
        sys.exit(f"sayso: cannot listen on {address} inside the sandbox: {error.strerror}")
    each.listen(4096)
    out.sendmsg([b"."], [(s.SOL_SOCKET, s.SCM_RIGHTS, each.fileno().to_bytes(4, sys.byteorder))])
out.close()
for number in _signal.SIGPIPE, _signal.SIGXFSZ:
    _signal.signal(number, _signal.SIG_DFL)
variables = open("/proc/self/environ", "rb").read().split(b"\\0")[:-1]
posix.execve(sys.argv[4], sys.argv[4:], dict(each.split(b"=", 1) for each in variables))
"""


def command(
    python: Path, handover: socket.socket, ports: Sequence[tuple[str, int]], workdir: Path
) -> list[str]:
    """The words to put before the sandbox's command. It runs before any of the agent's code.

    The sockets show that the sandbox works, so none comes if the work folder cannot be written to.
    """
    addresses = " ".join(f"{host}:{port}" for host, port in ports)
    return [str(python), "-I", "-S", "-c", _SCRIPT, str(handover.fileno()), addresses, str(workdir)]


def receive(handover: socket.socket, count: int) -> list[socket.socket]:
    """Blocks. There are fewer than `count` if the sandbox ended first."""
    found: list[socket.socket] = []
    while len(found) < count and (received := socket.recv_fds(handover, 1, 1)[1]):
        found.append(socket.socket(fileno=received[0]))
        found[-1].set_inheritable(False)
    return found
