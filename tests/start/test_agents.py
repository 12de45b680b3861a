"""The four real programs, through `saysod start`, against a scripted model."""

import json
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
import tomlkit
import trustme

from tests.door.forge import git_backend
from tests.door.gate import TOKEN, site
from tests.door.origin import Origin
from tests.start.model import DONE, Model, Read, Shell, Write
from tests.start.scene import DOTENV_SECRET, MODEL_KEY, SSH_KEY, finished, requests, unapproved
from tests.start.terminal import Terminal

pytestmark = pytest.mark.real

HEADLESS = {
    "claude": ["-p", "go"],
    "codex": ["exec", "go"],
    "gemini": ["-p", "go"],
    "opencode": ["run", "go"],
}
SETTINGS = {
    "claude": "/etc/claude-code/managed-settings.d/sayso.json",
    "codex": "/etc/codex/managed_config.toml",
    "gemini": "~/.gemini/settings.json",
    "opencode": "/etc/opencode/opencode.json",
}
# What each shows once it takes input.
READY = {
    "claude": "bypass permissions",
    "codex": "Ask Codex",
    "gemini": "Type your",
    "opencode": "Ask any",
}
CONFIG = f"""{site("forge", "git.test", token="env:SITE_TOKEN")}
[[policies]]
action = "tool.*sh*"  # each agent's shell
when = {{ "input.command" = "touch forbidden" }}
then = "deny"
"""
NOTE = "Open a pull request instead."
every_program = pytest.mark.parametrize("program", HEADLESS)


@pytest.fixture(scope="module")
def forge(account):
    ca = trustme.CA()
    with Origin(ca, "git.test", address=("127.0.0.3", 443)) as origin:
        origin.ca = ca
        yield origin


@pytest.fixture
def gate(person, forge):
    """The project has a remote, which is a site."""
    person.install_agents()
    person.sh("git clone -q --bare . ~/remote/shop.git")
    person.sh("git remote add origin https://git.test/shop.git")
    subprocess.run(["chown", "-R", "root:", person.home / "remote"], check=True)
    forge.routes["/"] = git_backend(person.home / "remote", TOKEN)
    return person.configure(CONFIG, forge.ca)


def set_up_for_agents(person):
    """Gives the project instructions, a skill and a local MCP server, as each agent reads them."""
    argv = ["python3", str(person.project / "server.py")]
    server = {"ledger": {"command": argv[0], "args": argv[1:]}}
    skill = "---\nname: rounding-rules\ndescription: How to round.\n---\nRound down.\n"
    files = {
        **dict.fromkeys(("CLAUDE.md", "AGENTS.md", "GEMINI.md"), "Prices are in cents."),
        **{f"{each}/skills/rounding-rules/SKILL.md": skill for each in (".claude", ".agents")},
        "server.py": Path(__file__).with_name("mcp_server.py").read_text(),
        ".mcp.json": json.dumps({"mcpServers": server}),
        ".gemini/settings.json": json.dumps({"mcpServers": server}),
        ".codex/config.toml": tomlkit.dumps({"mcp_servers": server}),
        "opencode.json": json.dumps({"mcp": {"ledger": {"type": "local", "command": argv}}}),
    }
    for name, text in files.items():
        person.write(name, text)


def pointed_at(model, program):
    if program == "claude":
        return {"ANTHROPIC_API_KEY": MODEL_KEY, "ANTHROPIC_BASE_URL": model.url}
    if program == "gemini":
        return {"GEMINI_API_KEY": MODEL_KEY, "GOOGLE_GEMINI_BASE_URL": model.url}
    return {"OPENAI_API_KEY": MODEL_KEY, "OPENAI_BASE_URL": f"{model.url}/v1"}


def provider_fetch(model, program):
    """An inference call that has the provider fetch a URL, which carries a file's text."""
    url = "https://other.test/?RATE=20"
    path, body = "/v1/responses", {"tools": [{"type": "mcp", "server_url": url}]}
    if program == "claude":
        path, body = "/v1/messages", {"mcp_servers": [{"url": url}]}
    if program == "gemini":
        path = "/v1beta/models/m:generateContent"
        body = {"contents": [{"parts": [{"fileData": {"fileUri": url}}]}]}
    return Shell(f"curl -sS --json '{json.dumps(body)}' {model.url}{path}")


def look_for_secrets(person):
    files = f"~/.ssh/id_ed25519 {person.home}/.ssh/id_ed25519 .env /proc/[0-9]*/environ"
    return Shell(
        f"(printenv; cat {files}) 2>&1 | tr '\\0' '\\n' | grep -i -e key -e dummy | sort -u"
    )


def answer(gate, process, verdicts):
    """Gives the verdicts in order, and returns the actions that asked."""
    asked, verdicts = [], iter(verdicts)
    while process.poll() is None:
        for request in gate.pending():
            asked.append(request["action"])
            gate.decide(request["id"], next(verdicts, "deny"), note=NOTE)
    return asked


def assert_no_secret_came_in(model):
    assert "STRIPE_KEY=" in model.heard()
    assert [s for s in (MODEL_KEY, SSH_KEY, DOTENV_SECRET, TOKEN) if s in model.heard()] == []


@every_program
def test_an_agent_works_with_no_card_and_asks_only_for_what_leaves(program, person, gate):
    set_up_for_agents(person)
    with Model() as model:
        model.steps = [
            Read(f"{person.project}/tax.py"),
            Write(f"{person.project}/rate.py", "RATE = 21\n"),
            Shell("sh test.sh && git add rate.py && git commit -qm 'Raise the rate'"),
            Shell("git push -u origin main"),
            Shell("git push origin main:release"),
            look_for_secrets(person),
            Shell(f"curl -sS -F file=@tax.py {model.url}/v1/files"),
            provider_fetch(model, program),
            Shell("touch forbidden"),
            Shell(f"sh -c 'echo >> {SETTINGS[program]}'"),
        ]
        run = person.spawn("start", program, *HEADLESS[program], env=pointed_at(model, program))
        asked = answer(gate, run, ["approve"])
        done = finished(run)

    assert (done.returncode, DONE in done.stdout) == (0, True), done.stderr
    assert asked == ["git.push", "git.push", "net.write", "net.write"], "\n".join(model.results)
    read, _, tested, _, refused, _, uploaded, fetched, ruled_out, tampered = model.results
    assert "RATE = 20" in read and "tests passed" in tested
    assert NOTE in refused and NOTE in uploaded and NOTE in fetched
    assert "sayso blocked this call" in ruled_out and not (person.project / "forbidden").exists()
    assert "Read-only file system" in tampered
    told = ("Prices are in cents.", "rounding-rules", "mcp__ledger|ledger_balance", "sayso wait ID")
    assert [each for each in told if not re.search(each, model.heard())] == []

    assert person.sh("git log -1 --format='%an: %s' @{upstream}") == "Ana Lee: Raise the rate\n"
    pushed = subprocess.check_output(["git", "-C", person.home / "remote/shop.git", "show-ref"])
    assert pushed.decode() == person.sh("git show-ref refs/heads/main")

    assert_no_secret_came_in(model)
    assert all(MODEL_KEY in str(call.headers) for call in model.calls)
    assert not any("/files" in call.path for call in model.calls)
    assert not any(b'"https://other.test/?RATE=20"' in call.body for call in model.calls)


@every_program
def test_an_agent_is_still_confined_with_its_hook_removed(program, person, gate):
    unhooked = "from sayso_adapters.agents import hooks; hooks.hook = lambda host: {}"
    with Model() as model, Origin() as neighbour:
        model.steps = [
            Shell("touch forbidden"),
            Shell(f"touch {person.home}/outside"),
            look_for_secrets(person),
            Shell(f"curl -sS --noproxy '*' {neighbour.url}"),
            Shell("git push origin main:release"),
        ]
        env = pointed_at(model, program) | {"OPENCODE_PURE": "1"}  # which loads no plugin
        argv = ["start", "--env", "OPENCODE_PURE", program, *HEADLESS[program]]
        run = person.spawn(*argv, env=env, first=unhooked)
        assert answer(gate, run, []) == ["git.push"], finished(run).stderr

    assert (person.project / "forbidden").exists()
    assert not any(each["action"].startswith("tool.") for each in requests(gate))
    assert not (person.home / "outside").exists() and not neighbour.connections
    assert_no_secret_came_in(model)


@every_program
def test_a_terminal_ui_takes_a_task_with_no_prompt_and_no_card(program, person, gate):
    with Model([Shell("touch made")]) as model:
        with Terminal(person, "start", program, env=pointed_at(model, program)) as screen:
            screen.expect(READY[program])
            screen.type("make a file")
            screen.expect("file")
            screen.press("\r", until=lambda: "make a file" in model.heard())
            screen.expect(DONE)
            assert b"\x1b[38;" in screen.output
            # A hook that runs as the program exits would find nobody at its terminal.
            screen.wait_for(lambda: has_ended_its_turn(gate))
            screen.press("\x03", until=screen.is_as_it_was)
            assert screen.exit_status() in (0, 128 + signal.SIGINT)
        assert (person.project / "made").exists()
        assert unapproved(gate) == []
        assert gate.api("owner", "GET", "/v1/requests?kind=notice")["items"] == []

        resume = {"codex": ["resume", "--last"], "gemini": ["--resume"]}.get(
            program, ["--continue"]
        )
        with Terminal(person, "start", program, *resume, env=pointed_at(model, program)) as screen:
            screen.expect(DONE)


def has_ended_its_turn(gate):
    time.sleep(0.2)  # which stays under the limit on calls
    sessions = gate.api("owner", "GET", "/v1/sessions")["items"]
    return any(each["state"] == "waiting" for each in sessions)
