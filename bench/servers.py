"""The two servers, and the same work for each: create a request, then approve it."""

import os
import subprocess
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

from tests.support.process import PEOPLE, Saysod, eventually, free_port, listening

ONEDOOR = Path(".real/onedoor/bin")
NO_LIMITS = "[limits]\ncalls_per_minute = 0\npending_per_agent = 0\ncards_per_hour = 0\n"


def params():
    return {"service": "web", "build": uuid.uuid4().hex}


class Sayso(Saysod):
    """Default settings, audit and a sync on every commit, but for the per-agent limits."""

    def __init__(self, home, config="", people=PEOPLE, **options):
        super().__init__(home, NO_LIMITS + people + config, **options)
        self.agent, self.approver = self.key("builder"), self.key("owner")

    async def create(self, connection, **more):
        body = {"action": "deploy", "params": params(), "reason": "ship it", **more}
        return await connection.call("POST", "/v1/requests", self.agent, body)

    async def approve(self, connection, request):
        path = f"/v1/requests/{request['id']}/decision"
        decided = await connection.call("POST", path, self.approver, {"verdict": "approve"})
        assert decided["status"] == "approved"

    def megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmRSS:")[1].split()[0]) / 1024

    def timed_start(self):
        began = time.perf_counter()
        self.start()
        return time.perf_counter() - began


class Onedoor:
    def __init__(self, port, process):
        self.port, self.process = port, process

    async def create(self, connection):
        body = {"action_type": "deploy", "params": params(), "rationale": "ship it"}
        return await connection.call("POST", "/v1/decide", "agent", body)

    async def approve(self, connection, request):
        # The lighter of its two ways to approve: this one resumes nothing.
        path = f"/v1/approvals/{request['approval_id']}/grant"
        assert (await connection.call("POST", path, "admin"))["status"] == "approved"


@contextmanager
def onedoor(folder):
    folder.mkdir()
    policy = "{action_type: deploy, tier: 3, dry_run: false, bounds: {strict_params: false}}"
    (folder / "policies.yaml").write_text(f"policies:\n  - {policy}\n")
    port = free_port()
    settings = {
        "ONEDOOR_DECIDE_KEYS": "agent",
        "ONEDOOR_ADMIN_KEYS": "admin",
        "ONEDOOR_DB": str(folder / "onedoor.db"),
        "ONEDOOR_POLICIES": str(folder / "policies.yaml"),
    }
    command = [ONEDOOR / "uvicorn", "onedoor.service.app:create_app", "--factory"]
    command += ["--port", str(port), "--loop", "uvloop", "--http", "httptools"]
    command += ["--no-access-log", "--log-level", "warning"]
    with subprocess.Popen(command, env=os.environ | settings) as process:
        try:
            eventually(lambda: listening("127.0.0.1", port))
            yield Onedoor(port, process)
        finally:
            process.kill()
