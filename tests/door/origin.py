"""A web server on loopback that remembers what reached it."""

import json
import socket
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Arrival(NamedTuple):
    method: str
    target: str
    headers: dict
    body: bytes


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self._handle
        raise AttributeError(name)

    def _handle(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.arrivals.append(Arrival(self.command, self.path, headers, self.body))
        path = self.path.partition("?")[0]
        routes = self.server.routes.items()
        route = next((route for start, route in routes if path.startswith(start)), None)
        if route:
            route(self)
        else:
            self.answer(json.dumps({"path": self.path, "headers": headers}).encode())

    def answer(self, content, status=200, **headers):
        self.begin(status, **headers, content_length=len(content))
        if self.command != "HEAD":
            self.wfile.write(content)

    def begin(self, status=200, **headers):
        self.send_response(status)
        for name, value in (headers or {"transfer_encoding": "chunked"}).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()

    def chunk(self, piece):
        """An empty one ends the answer."""
        self.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece))

    def log_message(self, *_):
        pass


class Origin(ThreadingHTTPServer):
    """`routes` maps the start of a path to a function of the Handler. Any other path is echoed."""

    request_queue_size = 1024

    def __init__(self, ca=None, host="localhost", *, address=("127.0.0.1", 0), named=None):
        """With a trustme CA it speaks TLS, as `named` or else as `host`."""
        super().__init__(address, Handler)
        self.host, self.port = host, self.server_address[1]
        self.place = f"{host}:{self.port}"
        self.url = f"{'https' if ca else 'http'}://{self.place}".removesuffix(":443")
        self.arrivals, self.routes, self.connections, self.tls = [], {}, 0, None
        if ca:
            self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            ca.issue_cert(named or host).configure_cert(self.tls)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.socket.close()

    def server_bind(self):
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.bind(self.server_address)  # the usual one looks its own name up
        self.server_address = self.socket.getsockname()

    def finish_request(self, connection, address):
        self.connections += 1
        with suppress(OSError):
            if self.tls:
                connection = self.tls.wrap_socket(connection, server_side=True)
            with connection:
                super().finish_request(connection, address)
