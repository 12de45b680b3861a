"""Real git on both sides of the push reader, and packs that real git would never make."""

import gzip
import hashlib
import os
import subprocess
import zlib
from http.server import BaseHTTPRequestHandler, HTTPServer
from io import BytesIO

from dulwich.protocol import pkt_seq

from sayso_adapters.door.git import (
    Ancestry,
    advertisement_for_client,
    read_push,
    refusal_for,
    succeeded,
)
from sayso_gate.errors import Refusal

ZERO = "0" * 40
OLD = "1" * 40
GIT_ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Kim",
    "GIT_AUTHOR_EMAIL": "kim@example.org",
    "GIT_COMMITTER_NAME": "Kim",
    "GIT_COMMITTER_EMAIL": "kim@example.org",
}


def shell(folder, line, check=True):
    command = ["bash", "-ec", f'c() {{ git add -A; git commit -qm "$1"; }}; {line}']
    done = subprocess.run(command, cwd=folder, env=GIT_ENVIRONMENT, capture_output=True, text=True)
    assert not (check and done.returncode), done.stderr
    return done


class Remote(HTTPServer):
    """A repository that reads each push as the door does, and takes it unless `note` is set."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder = folder
        self.url = f"http://127.0.0.1:{self.server_port}/shop.git"
        self.note = None
        self.earlier = Ancestry()
        self.pushes = []
        self.outcomes = []

    def receive_pack(self, *flags, body=b""):
        command = ["git", "receive-pack", "--stateless-rpc", *flags, self.folder]
        return subprocess.run(command, input=body, env=GIT_ENVIRONMENT, capture_output=True).stdout

    def answer(self, body):
        try:
            push = read_push(BytesIO(body), self.earlier)
        except Refusal as refusal:
            return refusal_for(None, refusal.detail)
        if push is None:
            return b""
        self.pushes.append(push.params())
        answer = refusal_for(push, self.note) if self.note else self.receive_pack(body=body)
        self.outcomes.append(succeeded(push, answer))
        return answer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        refs = self.server.receive_pack("--advertise-refs")
        whole = pkt_seq(b"# service=git-receive-pack\n") + refs
        self._reply("advertisement", advertisement_for_client(whole))

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        is_gzipped = self.headers["Content-Encoding"] == "gzip"
        self._reply("result", self.server.answer(gzip.decompress(body) if is_gzipped else body))

    def _reply(self, kind, body):
        self.send_response(200)
        self.send_header("Content-Type", f"application/x-git-receive-pack-{kind}")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def number(value):
    low, rest = value & 0x7F, value >> 7
    return bytes([low | 0x80]) + number(rest) if rest else bytes([low])


def entry(code, content, base=b"", size=None):
    size = len(content) if size is None else size
    return number(size >> 4 << 7 | code << 4 | size & 15) + base + zlib.compress(content)


class Forged:
    """A push, made object by object."""

    def __init__(self):
        self.entries = []

    def add(self, kind, content):
        self.entries.append(entry({"commit": 1, "tree": 2, "blob": 3, "tag": 4}[kind], content))
        return hashlib.sha1(b"%s %d\0%s" % (kind.encode(), len(content), content)).hexdigest()

    def delta(self, base, base_size, size, steps):
        content = number(base_size) + number(size) + steps
        self.entries.append(entry(7, content, bytes.fromhex(base)))

    def tree(self, *entries):
        lines = (f"{name}\0".encode() + bytes.fromhex(id_) for name, id_ in entries)
        return self.add("tree", b"".join(lines))

    def commit(self, tree, *parents, rest="\nA change\n"):
        lines = [f"tree {tree}", *(f"parent {parent}" for parent in parents), "author Kim", rest]
        return self.add("commit", "\n".join(lines).encode())

    def change(self, *parents, **more):
        blob = self.add("blob", b"text %d" % len(self.entries))
        return self.commit(self.tree(("100644 a.txt", blob)), *parents, **more)

    def pack(self):
        pack = b"PACK\0\0\0\2" + len(self.entries).to_bytes(4) + b"".join(self.entries)
        return pack + hashlib.sha1(pack).digest()

    def body(self, new, old=OLD):
        return pkt_seq(f"{old} {new} refs/heads/main\0 report-status".encode()) + self.pack()
