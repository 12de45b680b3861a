"""Unmodified package managers and HTTP clients in a sandbox."""

import os
import shlex
import subprocess

import pytest
import trustme

from tests.door.forge import package_routes, serving
from tests.door.gate import MUCH_POLLING, TOKEN, DoorGate, site
from tests.door.origin import Origin
from tests.support.process import BIN

pytestmark = pytest.mark.real

PYTHON = os.path.realpath(BIN / "python")
# The variables only keep this machine's own indexes out of it.
INSTALLS = {
    "pip": "PIP_CONFIG_FILE=/dev/null pip install -q --target . --index-url {}/simple greet"
    " && python3 greet.py",
    "npm": "npm install --registry {}/npm greet && node -r greet -e 0",
}
# Each prints the answer to a GET of its first argument, or to a POST of its second.
CLIENTS = {
    "curl": """sh -c 'curl -sS "$0" ${1:+--data "$1"}'""",
    "python": shlex.join(
        [
            *(PYTHON, "-c"),
            """if True:
            import sys, urllib.request as u
            try: print(u.urlopen(sys.argv[1], *map(str.encode, sys.argv[2:])).read().decode())
            except u.HTTPError as error: print(error)""",
        ]
    ),
    "node-fetch": "node -e "
    + shlex.quote(
        """const [, url, body] = process.argv;
        fetch(url, body && { method: "POST", body }).then((r) => r.text()).then(console.log)"""
    ),
    "node-http": "node -e "
    + shlex.quote(
        """const [, url, body] = process.argv, method = body ? "POST" : "GET";
        require(url.split(":")[0]).request(url, { method }, (r) => r.pipe(process.stdout)).end(body)
        """
    ),
    "go": "./go-client",
}
GO_CLIENT = """package main
import ("io"; "net/http"; "os"; "strings")
func main() {
    request, _ := http.NewRequest("GET", os.Args[1], nil)
    if len(os.Args) > 2 {
        request, _ = http.NewRequest("POST", os.Args[1], strings.NewReader(os.Args[2]))
    }
    answer, err := http.DefaultClient.Do(request)
    if err != nil { panic(err) }
    io.Copy(os.Stdout, answer.Body)
}"""


@pytest.fixture(scope="module")
def ca():
    return trustme.CA()


@pytest.fixture(scope="module")
def gate(tmp_path_factory, ca):
    config = site("api", "api.test", token="env:SITE_TOKEN") + site("index", "index.test")
    config += (
        '\n[[policies]]\naction = "net.read"\nthen = "allow"\nwhen = { host = "model.test" }\n'
    )
    with DoorGate(tmp_path_factory.mktemp("gate"), config + MUCH_POLLING, ca) as gate:
        source = gate.work / "client.go"
        source.write_text(GO_CLIENT)
        subprocess.run(["go", "build", "-o", "go-client", source], cwd=gate.work, check=True)
        yield gate


@pytest.fixture
def api(ca):
    with Origin(ca, "api.test", address=("127.0.0.2", 443)) as origin:
        origin.routes["/"] = serving(b"over TLS\n")
        yield origin


def output_of(program):
    done = program.finish()
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("program", INSTALLS)
@pytest.mark.parametrize(("host", "address"), [("index.test", 4), ("other.test", 6)])
def test_an_install_costs_one_press_for_a_new_host_and_none_for_a_listed_one(
    gate, ca, program, host, address
):
    with Origin(ca, host, address=(f"127.0.0.{address}", 443)) as index:
        index.routes = package_routes(index.url)
        fresh = "export HOME=$(mktemp -d); cd"
        install = gate.sandbox(f"{fresh}; {INSTALLS[program].format(index.url)}")
        if host == "other.test":
            request = gate.card()
            assert (request["action"], request["params"]["host"]) == ("net.read", host)
            assert index.connections == 0
            gate.decide(request["id"])
        assert "hello from" in output_of(install)
    assert {each.method for each in index.arrivals} == {"GET"}


@pytest.mark.parametrize("name", CLIENTS)
def test_with_no_flags_a_client_reads_writes_and_learns_why_it_is_refused(gate, api, name):
    client = CLIENTS[name]
    with Origin(None, "model.test", address=("127.0.0.5", 0)) as plain:
        plain.routes["/"] = serving(b"in the clear\n")
        program = gate.sandbox(
            f"""set -e; {client} {api.url}/read; {client} {plain.url}/read
            {PYTHON} -m http.server 8000 -b 127.0.0.1 2>/dev/null >&2 &
            until curl -s localhost:8000 >/dev/null; do sleep 0.05; done
            echo from inside >page; {client} http://localhost:8000/page
            {client} {api.url}/write 'Ship it, {name}'
            {client} {api.url}/a/%2e%2e%2fb"""
        )
        request = gate.card()
        assert f"Ship it, {name}" in request["card"]["text"]
        assert [each.method for each in api.arrivals] == ["GET"]
        gate.decide(request["id"])
        *lines, refusal = filter(None, output_of(program).splitlines())
    assert lines == ["over TLS", "in the clear", "from inside", "over TLS"]
    assert "sayso: This path could mean another" in refusal
    assert [each.body.decode() for each in api.arrivals] == ["", f"Ship it, {name}"]
    assert {each.headers["authorization"] for each in api.arrivals} == {f"Bearer {TOKEN}"}


def test_node_keeps_its_own_options_and_asks_before_a_bare_connection(gate):
    code = """console.log(process.title);
        require("net").connect(5432, "other.test").on("data", (said) => console.log(`${said}`))
            .write("\\0hello")"""
    gate.env["NODE_OPTIONS"] = "--title=mine"
    node = gate.sandbox(f"node -e {shlex.quote(code)}", "--env", "NODE_OPTIONS")
    del gate.env["NODE_OPTIONS"]
    request = gate.card()
    assert (request["action"], request["params"]["port"]) == ("net.connect", 5432)
    gate.decide(request["id"], "deny", note="Not that database.")
    said = output_of(node)
    assert said.startswith("mine\n") and "Not that database." in said
