"""Inside a started sandbox: the way in for published ports, and the way out for its `ssh`.

Like `inside.py`, it has only the standard library, and no more rights than the agent.
"""

import os
import socket
import sys
import threading
from contextlib import suppress
from urllib.parse import urlsplit


def publish(launcher: tuple[str, int]) -> None:
    threading.Thread(target=_publish, args=(launcher,), daemon=True).start()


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
    tunnel(*sys.argv[1:])
