"""The gate's rules, limits and restarts, as they bear on the door."""

import os
import signal
import ssl
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
import trustme
from msgspec import json

from sayso_adapters.door.attachment import Hello, socket_address
from sayso_adapters.door.sites import Credential, Model
from sayso_adapters.linux import sockets
from sayso_gate.auth import hash_secret
from sayso_gate.errors import Refusal
from sayso_gate.launcher import Opening
from tests.door.bare import BareDoor, answer_on, whole
from tests.door.gate import CONFIG, TOKEN, DoorGate, site
from tests.door.origin import Origin
from tests.support.process import TIMEOUT, eventually

pytestmark = pytest.mark.real

CA = trustme.CA()
NO_HOLD = '[door]\nhold = "0s"\n'


@pytest.fixture
def api():
    with Origin(CA, "api.test", address=("127.0.0.2", 0)) as origin:
        yield origin


@pytest.fixture
def opened(tmp_path, api):
    with ExitStack() as stack:

        def start(config="", **options):
            listed = site("api", api.place, token="env:SITE_TOKEN")
            gate = stack.enter_context(DoorGate(tmp_path, config + listed, CA))
            return gate, stack.enter_context(BareDoor(gate, **options))

        yield start


def policy(action, then, when="{}"):
    return f'[[policies]]\naction = "{action}"\nthen = "{then}"\nwhen = {when}\n'


def door_process(gate):
    def child_of(pid):
        return int(eventually(Path(f"/proc/{pid}/task/{pid}/children").read_text))

    return child_of(child_of(gate.process.pid))


def megabytes(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024


def test_an_allow_must_name_the_action_and_test_the_host(opened, api):
    gate, door = opened(
        NO_HOLD
        + policy("*", "allow")
        + policy("net.*", "allow", '{ host = "api.test" }')
        + policy("net.write", "allow", '{ method = "PUT" }')
        + policy("net.write", "allow", '{ host = "api.test", path = { like = "/notes/*" } }')
        + policy("net.write", "deny", '{ host = "api.test", path = "/admin/keys" }')
    )
    refusals = {
        (method, path): door.call(method, api.url + path, b"x").refusal
        for method, path in [
            ("POST", "/notes/1"),
            ("PUT", "/other"),
            ("POST", "/notes%2F1"),
            ("POST", "/admin%2Fkeys"),
        ]
    }
    assert list(refusals.values()) == [None, "pending", "pending", "denied"], refusals
    assert door.call("POST", f"{api.url}/notes/1", x_http_method="DELETE").refusal == "pending"
    assert [each.target for each in api.arrivals] == ["/notes/1"] and len(gate.pending()) == 3


def test_an_operators_rule_beats_a_sites_free_reads_from_the_next_call(opened, api):
    gate, door = opened(NO_HOLD)
    assert door.get(api.url + "/").status == 200
    listed = site("api", api.place, token="env:SITE_TOKEN")
    for then, refusal in [("ask", "pending"), ("deny", "denied")]:
        gate.reconfigure(NO_HOLD + policy("net.read", then) + listed)
        assert door.get(api.url + "/").refusal == refusal
    assert len(api.arrivals) == 1


def test_a_changed_site_is_unlisted_until_it_has_consent_again(opened, api):
    gate, door = opened(NO_HOLD)
    gate.configure(CONFIG + NO_HOLD + site("api", api.place, "other.test", token="env:SITE_TOKEN"))
    gate.saysod("reload")
    assert door.get(api.url + "/").refusal == "pending"
    gate.decide(gate.card()["id"])
    door.get(api.url + "/")
    assert "Changed site: api" in gate.saysod("consent", "--yes")
    door.get(api.url + "/")
    assert [TOKEN in str(each) for each in api.arrivals] == [False, True]


def test_without_the_capability_nothing_passes(opened, api):
    _, door = opened('[principals.guest]\nkind = "agent"\n', agent="guest")
    assert "cap-link" in door.get(api.url + "/").text and api.connections == 0


def test_only_a_person_with_cap_admin_opens_a_session(opened):
    gate, _ = opened()
    gate._keys["owner"] = gate.key("builder")
    with pytest.raises(Refusal, match="Only a human"):
        BareDoor(gate).__enter__()


def test_a_revoked_key_shuts_the_door(opened, api):
    gate, door = opened()
    assert door.get(api.url + "/").status == 200
    gate.saysod("key", "revoke", "builder")
    assert "session has ended" in door.get(api.url + "/").text


def test_three_noes_wall_one_host_and_leave_its_reads_and_other_hosts(opened, api):
    gate, door = opened(NO_HOLD)
    for number in range(3):
        door.call("POST", f"{api.url}/{number}")
        gate.decide(gate.card()["id"], "deny", note=f"Stop {number}")
    assert "Stop 0" in door.call("POST", f"{api.url}/0").text
    assert "wall" in door.call("POST", f"{api.url}/3").text and gate.pending() == []
    assert door.get(api.url + "/").status == 200
    assert door.call("POST", "https://other.test/").refusal == "pending"


def test_a_flood_of_new_hosts_meets_the_card_limits(opened):
    gate, door = opened(NO_HOLD)
    refusals = [door.get(f"https://host{number}.test/").refusal for number in range(30)]
    assert refusals == ["pending"] * 20 + ["too_many_pending"] * 10
    assert len(gate.pending()) == 20


def test_a_name_that_leads_to_a_private_address_is_refused_after_its_yes(opened):
    gate, door = opened()
    with Origin(CA, "private.test", address=("127.0.0.9", 0)) as private:
        call = door.later("GET", private.url + "/")
        gate.decide(gate.card()["id"])
        assert "allow_private" in call.result(TIMEOUT).text and private.connections == 0


def test_reads_are_counted_and_each_refusal_is_audited(opened, api):
    gate, door = opened()
    for _ in range(50):
        door.get(api.url + "/")
    door.get(api.url + "/", host="other.test")
    door.get(api.url + "/%2e%2e/")
    door.get(f"http://127.0.0.1:{gate.port}/")
    door.__exit__()
    assert [each["action"] for each in gate.events("request.asked")] == ["net.read"]
    assert [(each["host"], each["count"]) for each in gate.events("door.read")] == [(api.place, 50)]
    codes = [each["code"] for each in gate.events("door.refused")]
    assert codes == ["host_mismatch", "odd_path", "forbidden"]


def test_of_two_copies_of_a_write_one_goes_out(opened, api):
    gate, door = opened()
    calls = [door.later("POST", api.url + "/", b"x") for _ in range(2)]
    eventually(lambda: gate.events("request.joined"))
    gate.decide(gate.card()["id"])
    assert {each.result(TIMEOUT).refusal for each in calls} == {None, "token_spent"}
    assert len(api.arrivals) == 1


def test_copies_of_a_write_that_a_rule_allows_all_go_out(opened, api):
    _, door = opened(policy("net.write", "allow", '{ host = "api.test" }'))
    calls = [door.later("POST", api.url + "/count", b"x") for _ in range(8)]
    assert [each.result(TIMEOUT).refusal for each in calls] == [None] * 8
    assert len(api.arrivals) == 8


def test_a_read_that_waited_while_its_site_was_removed_gets_no_token(opened, api):
    gate, door = opened(asking := policy("net.read", "ask"))
    held = door.later("GET", api.url + "/")
    request = gate.card()
    gate.reconfigure(asking)
    gate.decide(request["id"])
    assert (held.result(TIMEOUT).refusal, api.arrivals) == ("site_changed", [])


def test_a_connection_that_was_busy_at_a_reload_is_not_used_again(opened, api):
    go_on = threading.Event()
    api.routes["/slow"] = lambda call: go_on.wait(TIMEOUT) and call.answer(b"")
    gate, door = opened()
    slow = door.later("GET", api.url + "/slow")
    eventually(lambda: api.arrivals)
    listed = site("api", api.place, token="env:SITE_TOKEN")
    gate.reconfigure('deny = ["127.0.0.2/32"]\n' + listed)
    assert "network.deny" in door.get(api.url + "/").text
    go_on.set()
    slow.result(TIMEOUT)
    assert "network.deny" in door.get(api.url + "/").text


def test_a_cut_is_audited_once(opened, api):
    api.routes["/open"] = lambda call: (call.begin(), call.rfile.read())
    gate, door = opened()
    with door.send("GET", api.url + "/open") as connection:
        answer_on(connection)
        gate.api("owner", "POST", "/v1/freeze", {})
        eventually(lambda: gate.events("door.refused"))
    door.get(api.url + "/")
    assert [each["code"] for each in gate.events("door.refused")] == ["cut"]


def test_a_launcher_that_gave_up_on_a_stalled_gate_keeps_its_session(opened, api):
    gate, door = opened()
    opening = Opening(door.session, hash_secret(door.key), "builder", str(gate.work))
    hello = json.encode(Hello(gate.key("owner"), opening, refused_while_down=1))
    gate.process.send_signal(signal.SIGSTOP)
    try:
        with sockets.connected(socket_address(gate.home, None), os.geteuid()) as link:
            sockets.send(link, hello)
    finally:
        gate.process.send_signal(signal.SIGCONT)
    eventually(lambda: gate.events("door.refused"))
    assert door.get(api.url + "/").status == 200 and not gate.events("session.ended")


def test_a_door_gets_its_sites_though_the_gate_was_too_slow_to_send_them(opened, api):
    gate, door = opened()
    assert door.get("http://a:0/").refusal == "bad_host"  # so it is up, with no sites yet
    gate.process.send_signal(signal.SIGSTOP)
    try:
        assert door.get(api.url + "/").refusal == "gate_down"
    finally:
        gate.process.send_signal(signal.SIGCONT)
    assert door.get(api.url + "/").status == 200 and TOKEN in str(api.arrivals)


def test_a_card_and_its_yes_outlast_the_gate_and_a_write_is_never_sent_twice(opened, api):
    gate, door = opened()
    held = door.later("POST", api.url + "/", b"x")
    request = gate.card()
    gate.kill()
    assert "gate is down" in held.result(TIMEOUT).text
    assert "gate is down" in door.get(api.url + "/").text
    gate.start()
    gate.decide(request["id"])

    api.routes["/"] = lambda call: gate.kill()  # just as it arrives, and with no answer
    with suppress(ConnectionError, ssl.SSLError):
        eventually(lambda: door.call("POST", api.url + "/", b"x") and api.arrivals)
    gate.process.wait(TIMEOUT)
    gate.start()
    eventually(lambda: door.later("POST", api.url + "/", b"x") and gate.pending())
    assert len(api.arrivals) == 1
    told = gate.api("owner", "GET", f"/v1/requests/{request['id']}?card=true")
    assert "no answer has come" in told["card"]["text"]
    assert "gate_down" in {each["code"] for each in gate.events("door.refused")}


def test_a_model_gets_its_key_for_inference_and_all_else_there_is_a_write(opened):
    with Origin(CA, "model.test", address=("127.0.0.5", 0)) as provider:
        key = Credential("sk-real-0123456789abcdef", "x-api-key", "")
        model = Model(provider.place, ("POST /v1/messages",), "anthropic", key)
        _, door = opened(NO_HOLD, is_started=True, models=[model], chatter=["model.test/api/*"])
        plain = b'{"model": "m", "messages": [{"role": "user", "content": "hi"}]'
        remote = b', "mcp_servers": [{"type": "url", "url": "https://other.test"}]'
        url = provider.url + "/v1/messages"
        got = door.call("POST", url, plain + b"}", x_api_key="placeholder")
        assert got.status == 200 and key.token not in got.text
        assert door.call("POST", url, plain + remote + b"}").refusal == "pending"
        assert door.get(provider.url + "/v1/files").refusal == "pending"
        assert door.get(provider.url + "/api/hello/there").refusal == "chatter"
    assert [each.headers["x-api-key"] for each in provider.arrivals] == [key.token]


def test_memory_stays_flat_over_a_large_download_an_upload_and_many_connections(opened, api):
    def two_gigabytes(call):
        call.begin(content_length=2**31)
        for _ in range(2**11):
            call.wfile.write(bytes(2**20))

    def open_ended(call):
        call.begin()
        call.chunk(b"x\n\n")
        call.rfile.read()

    api.routes |= {"/large": two_gigabytes, "/open": open_ended}
    gate, door = opened(NO_HOLD)
    door.get(api.url + "/")
    before = megabytes(pid := door_process(gate))
    with door.send("GET", api.url + "/large") as connection:
        answer = answer_on(connection)
        assert sum(map(len, iter(lambda: answer.read(2**20), b""))) == 2**31
    assert door.call("PUT", api.url + "/", bytes(2**27)).refusal == "pending"
    assert megabytes(pid) - before < 16
    with ExitStack() as stack:
        for _ in range(500):
            connection = stack.enter_context(door.send("GET", api.url + "/open"))
            assert answer_on(connection).read1() == b"x\n\n"
        assert megabytes(pid) - before < 100
        assert whole(answer_on(door.send("GET", api.url + "/"))).status == 200
