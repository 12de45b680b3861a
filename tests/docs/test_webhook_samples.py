"""The Node example and the CI recipe, against a real saysod."""

import http.client
import re
import time

import pytest

from tests.docs.test_docs import ROOT, blocks
from tests.link.test_webhooks import SECRET, table
from tests.support.process import BIN, PEOPLE, Saysod, eventually, free_port

pytestmark = pytest.mark.real

PORT = free_port()


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    config = f'{PEOPLE}[limits]\ncalls_per_minute = 0\n[walls]\nafter_denial = "0s"\n'
    config += '[network]\nallow_private = ["127.0.0.1/32"]\n'
    config += table(f"http://127.0.0.1:{PORT}", 'action = "refund"')
    with Saysod(
        tmp_path_factory.mktemp("gate") / "home", config, env={"HOOK_SECRET": SECRET}
    ) as gate:
        yield gate


def pending(gate):
    return eventually(lambda: gate.api("owner", "GET", "/v1/requests?status=pending")["items"])[0]


def post_a_forgery(request):
    headers = {"webhook-id": "msg_1", "webhook-timestamp": str(int(time.time()))}
    headers["webhook-signature"] = "v1," + "A" * 43 + "="
    connection = http.client.HTTPConnection("127.0.0.1", PORT)
    try:
        connection.request("POST", "/", f'{{"data": {{"id": "{request["id"]}"}}}}', headers)
        return connection.getresponse().status
    finally:
        connection.close()


@pytest.mark.parametrize(("verdict", "printed"), [("approve", "Refunded order 7\n"), ("deny", "")])
def test_the_node_example_acts_on_a_signed_yes_and_on_nothing_else(gate, verdict, printed):
    settings = {"WEBHOOK_SECRET": SECRET, "PORT": PORT}
    node = gate.spawn(command=["node", ROOT / "examples/webhook.mjs"], env=settings)
    request = pending(gate)
    assert post_a_forgery(request) == 401
    gate.decide(request["id"], verdict)
    done = node.finish()
    assert (done.stdout, done.returncode) == (printed, 0 if printed else 1)
    assert bool(gate.get(request["id"])["redeemed_at"]) == bool(printed)


@pytest.mark.parametrize(
    ("verdict", "result"), [("approve", ("deployed 3f13\n", 0)), ("deny", ("", 77))]
)
def test_the_ci_step_deploys_only_after_a_yes(gate, tmp_path, verdict, result):
    (tmp_path / "deploy.sh").write_text('#!/bin/sh\necho "deployed $1"\n')
    (tmp_path / "deploy.sh").chmod(0o755)
    [step] = re.findall(r"- run: (.*)", blocks("webhooks.md", "yaml")[0])
    settings = {"GITHUB_SHA": "3f13", "PATH": f"{BIN}:/usr/bin:/bin"}
    job = gate.spawn(command=["bash", "-ec", step], env=settings, cwd=tmp_path)
    request = pending(gate)
    assert request["params"]["argv"] == ["./deploy.sh", "3f13"]
    gate.decide(request["id"], verdict)
    done = job.finish()
    assert (done.stdout, done.returncode) == result
