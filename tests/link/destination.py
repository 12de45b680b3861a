"""A loopback server that an HTTP target points at."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

SECRET = 's3cr/et+&="key~>>>?'
DROP = None  # as an answer: take the request, then hang up

SENDER = """
[network]
allow_private = ["127.0.0.1/32"]

[principals.mailer]
kind = "agent"
roles = ["sender"]
"""


class Destination(ThreadingHTTPServer):
    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.server_bind()
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.received = []
        self.answers = []  # (status, JSON or bytes), or DROP; when they run out, 200
        self.is_up = False

    def up(self):
        self.server_activate()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        self.is_up = True
        return self

    def __exit__(self, *details):
        if self.is_up:
            self.shutdown()
        super().__exit__(*details)

    def target(self, more="", token='token = "secret:status"'):
        return (
            f'[targets.status]\ntype = "http"\nurl = "{self.url}/notes"\n{token}\n'
            f'body = {{ text = "{{text}}" }}\n{more}\n'
        )


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.received.append(
            SimpleNamespace(path=self.path, headers=self.headers, body=body)
        )
        answer = self.server.answers.pop(0) if self.server.answers else (200, {"id": 7})
        if answer is not DROP:
            status, content = answer
            content = content if isinstance(content, bytes) else json.dumps(content).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.send_header("Location", "/next")
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass
