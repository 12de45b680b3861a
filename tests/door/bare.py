"""A session's door with no sandbox around it, so that a test can be the program, byte by byte."""

import asyncio
import http.client
import os
import socket
import ssl
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple
from urllib.parse import urlsplit

from sayso_adapters.door.attachment import Setup, socket_address
from sayso_adapters.door.authority import Authority
from sayso_bot.sandbox.attaching import GateAddress, attached
from tests.support.process import TIMEOUT


class Got(NamedTuple):
    status: int
    headers: dict
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    @property
    def refusal(self):
        return self.headers.get("sayso-refusal")


def answer_on(connection, method="GET"):
    answer = http.client.HTTPResponse(connection, method=method)
    try:
        answer.begin()
    except BaseException:
        answer.close()
        raise
    return answer


def whole(answer):
    return Got(answer.status, {n.lower(): v for n, v in answer.getheaders()}, answer.read())


class BareDoor:
    def __init__(self, gate, agent="builder", **options):
        self.gate, self._agent, self._options = gate, agent, options
        self._listener, self._authority = (
            socket.create_server(("127.0.0.1", 0), backlog=1024),
            Authority(),
        )
        self.trust = ssl.create_default_context(cadata=self._authority.certificate)
        self.trust.verify_flags |= ssl.VERIFY_X509_STRICT
        self._threads = ThreadPoolExecutor(32)

    def __enter__(self):
        key, started = self.gate.key("owner"), Future()
        address = GateAddress(
            socket_address(self.gate.home, None), self.gate.url, None, key, owner=os.geteuid()
        )

        async def stay():
            async with attached(address, self._agent, self.gate.work, **self._options) as session:
                setup = Setup(self._authority.pem, (None,), session.models, session.chatter)
                staying = asyncio.create_task(session.stay(setup, [self._listener]))
                started.set_result((session, staying))
                await asyncio.wait([staying])

        def run():
            try:
                asyncio.run(stay())
            except Exception as error:
                started.set_exception(error)

        self._thread = threading.Thread(target=run, daemon=True)
        self._thread.start()
        session, self._staying = started.result(TIMEOUT)
        self.session, self.key = session.opening.session, session.key
        return self

    def __exit__(self, *_):
        if self._thread.is_alive():
            self._staying.get_loop().call_soon_threadsafe(self._staying.cancel)
        self._thread.join()
        self._listener.close()
        self._threads.shutdown(wait=False)

    def socket(self):
        return socket.create_connection(self._listener.getsockname(), TIMEOUT)

    def tunnel(self, place, tls_name=None):
        """With `tls_name`, it has also shaken hands."""
        connection = self.socket()
        connection.sendall(f"CONNECT {place} HTTP/1.1\r\n\r\n".encode())
        expected = b"HTTP/1.1 200 Connection established\r\n\r\n"
        if (said := connection.recv(len(expected))) != expected:
            connection.close()
            raise ConnectionError(f"The door answered a CONNECT with {said!r}")
        return (
            self.trust.wrap_socket(connection, server_hostname=tls_name) if tls_name else connection
        )

    def send(self, method, url, body=b"", **headers):
        """Sends a request as a client with a proxy does, and returns the connection."""
        parts = urlsplit(url)
        if parts.scheme == "https":
            connection = self.tunnel(f"{parts.hostname}:{parts.port or 443}", parts.hostname)
            url = url.removeprefix(f"https://{parts.netloc}")
        else:
            connection = self.socket()
        headers = {
            "host": parts.netloc,
            **({"content_length": len(body)} if body else {}),
            **headers,
        }
        lines = [f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items()]
        connection.sendall(f"{method} {url} HTTP/1.1\r\n{''.join(lines)}\r\n".encode() + body)
        return connection

    def call(self, method, url, body=b"", **headers):
        with self.send(method, url, body, **headers) as connection:
            return whole(answer_on(connection, method))

    def get(self, url, **headers):
        return self.call("GET", url, **headers)

    def later(self, *args, **headers):
        """A call that may be held, as a future."""
        return self._threads.submit(self.call, *args, **headers)

    def raw(self, origin, request):
        with self.tunnel(origin.place, origin.host) as connection:
            connection.sendall(request.replace(b"HOST", origin.place.encode()))
            return whole(answer_on(connection))
