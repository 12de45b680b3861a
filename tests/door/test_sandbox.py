"""The door as a real sandbox meets it."""

import socket

import pytest
import trustme

from tests.door.gate import CONFIG, TOKEN, DoorGate, site
from tests.door.origin import Origin
from tests.support.process import BIN, Process, eventually

pytestmark = pytest.mark.real

CA = trustme.CA()


@pytest.fixture
def api():
    with Origin(CA, "api.test", address=("127.0.0.2", 443)) as origin:
        yield origin


@pytest.fixture
def gate(tmp_path):
    listed = site("api", "api.test", token="env:SITE_TOKEN", env="API_TOKEN")
    with DoorGate(tmp_path, '[door]\nhold = "2s"\n' + listed, CA) as gate:
        yield gate


def test_no_secret_is_in_any_variable_file_or_answer(gate, api):
    done = gate.sandbox(
        f"""cat /proc/*/environ; curl -sS {api.url}/a; ls -l /proc/*/fd
        grep -rlE 'PRIVATE KEY-----|ghp_Zq3' /sayso/door /tmp {gate.home} | sed 's/^/found /'"""
    ).finish()
    assert api.arrivals[0].headers["authorization"] == f"Bearer {TOKEN}"
    assert "API_TOKEN=" in done.stdout and "[redacted]" in done.stdout
    assert not any(each in done.stdout for each in (TOKEN, "found ", "socket:"))


def test_a_site_on_loopback_and_a_server_inside_are_both_reached(tmp_path):
    with Origin(CA) as local, DoorGate(tmp_path, site("local", local.place), CA) as gate:
        done = gate.sandbox(
            f"""curl -sS {local.url}/outside; echo inside > note
            python3 -m http.server 8000 2>/dev/null >&2 &
            curl -sS --retry 30 --retry-connrefused --retry-delay 1 localhost:8000/note"""
        ).finish()
    assert '"/outside"' in done.stdout and done.stdout.endswith("inside\n")


def test_raw_tcp_udp_and_dns_reach_nothing(gate, api):
    with socket.socket(type=socket.SOCK_DGRAM) as dns:
        dns.bind(("127.0.0.1", 53))
        done = gate.sandbox(
            f"""curl -sS --noproxy '*' {api.url} || echo no tcp
            curl -sS --noproxy '*' http://127.0.0.1:{gate.port}/healthz || echo no gate
            bash -c 'echo x > /dev/udp/127.0.0.1/53'
            tail -n +3 /proc/net/dev | cut -d: -f1 | tr -d ' '; tail -n +2 /proc/net/route"""
        ).finish()
        with pytest.raises(BlockingIOError):
            dns.recv(1, socket.MSG_DONTWAIT)
    assert done.stdout.splitlines()[:3] == ["no tcp", "no gate", "lo"] and api.connections == 0


def test_a_post_arrives_once_though_curl_gives_up_waits_and_repeats_it(gate, api):
    post = f"curl -sS -F note=hello {api.url}/notes"
    run = gate.sandbox(
        f"""{post} --max-time 1
        sayso wait $({post} | grep -oE '[0-9a-f-]{{36}}') && {post} > /dev/null"""
    )
    while "Waiting up to" not in (line := run.stderr.readline()):
        assert line
    gate.decide(gate.card()["id"])
    done = run.finish()
    assert (done.returncode, done.stdout) == (0, "Repeat the same call, and it will go out.\n")
    assert [b"hello" in each.body for each in api.arrivals] == [True]


def test_killing_the_launcher_ends_its_key_and_withdraws_its_cards(gate, api):
    run = gate.sandbox(f"curl -sS -d a=1 {api.url}; sleep 600")
    request = gate.card()
    run.kill()
    eventually(lambda: gate.events("key.revoked"))
    assert gate.get(request["id"])["status"] == "cancelled" and api.arrivals == []


def test_a_sandbox_that_starts_while_the_gate_is_down_says_so_and_then_works(gate, api):
    gate.stop()
    run = gate.sandbox(f"curl -sS {api.url}; until curl -sf {api.url}/up; do sleep 0.2; done")
    assert "The gate is down" in run.stdout.readline()
    gate.start()
    assert '"/up"' in run.finish().stdout


def test_a_session_ends_though_the_service_has_died_and_the_config_is_broken(gate):
    run = gate.sandbox("echo running; read line; exit 7")
    assert run.stdout.readline() == "running\n"
    gate.kill()
    gate.configure("[[[")
    assert run.finish().returncode == 7
    assert gate.events("key.revoked") and gate.events("session.ended")


def test_a_work_folder_that_cannot_be_written_to_is_named_and_nothing_runs(gate):
    gate.work.chmod(0o555)
    done = gate.sandbox("echo ran").finish()
    assert (done.returncode, done.stdout) == (1, "") and "cannot write to the work" in done.stderr


def test_a_sandbox_has_no_door_until_a_consented_site_covers_its_agent(gate, api):
    for config in (site("api", "api.test"), site("api", "api.test", agents=["other"])):
        gate.configure(CONFIG + config)
        if "agents" in config:
            gate.saysod("consent", "--yes")
        done = gate.sandbox(f"env | grep -i proxy; curl -sS {api.url}").finish()
        assert (done.stdout, api.connections) == ("", 0) and done.returncode


def test_the_doctor_names_what_stops_a_site(gate, api):
    assert "site api: it has your consent" in gate.saysod("doctor")
    gate.configure(CONFIG + site("api", "private.test", token="env:MISSING"))
    said = Process([BIN / "saysod", "doctor"], env=gate.env).finish().stdout
    assert all(each in said for each in ("MISSING", "saysod consent", "allow_private"))
