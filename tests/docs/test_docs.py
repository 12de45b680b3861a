"""The docs' samples work, and what they point at exists."""

import os
import re
import shlex
import signal
import sys
import tomllib
from itertools import takewhile
from pathlib import Path

import aiohttp
import click
import pytest
import tomlkit

from sayso.cli.app import sayso
from sayso_adapters.config_file import parse
from sayso_bot.cli import main as saysod
from tests.inbox.conftest import Browser
from tests.link.destination import Destination
from tests.support.process import BIN, Process, Saysod, clean_env, eventually

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = {"README.md": ROOT / "README.md"} | {
    str(page.relative_to(DOCS)): page for page in sorted(DOCS.rglob("*.md"))
}

# What a sample may take for granted.
AROUND = """
[roles]
approver = ["cap-approve"]
sender = ["cap-link"]
[principals.owner]
kind = "human"
roles = ["approver"]
discord = "1"
ntfy = { topic = "a", reply_topic = "b" }
[principals.builder]
kind = "agent"
[principals.second]
kind = "human"
roles = ["approver"]
ntfy = { topic = "c", reply_topic = "d" }
[channels]
discord = { mode = "gateway", application_id = "2", token = "env:T", channel = "3" }
ntfy = { url = "https://ntfy.example.org" }
"""


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page].read_text(), re.DOTALL)


def merged(base, over):
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    return base | {key: merged(base.get(key), value) for key, value in over.items()}


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "toml")])
def test_each_config_sample_loads(page):
    for sample in blocks(page, "toml"):
        sample = sample.replace('public_key = "…"', f'public_key = "{"0" * 64}"').replace("…", "1")
        config = merged(tomllib.loads(AROUND), tomllib.loads(sample))
        assert parse(tomlkit.dumps(config), PAGES[page]).principals


def options_of_sayso(verbs, command=sayso):
    while command.verbs and verbs:
        command = command.verb(verbs.pop(0))
    return {option.word for option in command.options}


def options_of_saysod(verbs, command=saysod):
    while isinstance(command, click.Group) and verbs:
        command = command.get_command(None, verb := verbs.pop(0))
        assert command, verb
    return {option for param in command.params for option in param.opts} | {"--help"}


@pytest.mark.parametrize("page", PAGES)
def test_each_verb_and_option_that_a_page_names_exists(page):
    text = PAGES[page].read_text()
    lines = re.findall(r"`(saysod? [^`]+)`", text)
    lines += re.findall(r"(?<![\w/-])(saysod? [a-z][^#\n]*)", "".join(blocks(page, "sh")))
    for line in lines:
        program, *words = shlex.split(line.split(" -- ")[0])
        verbs = list(takewhile(re.compile(r"[a-z][a-z-]*").fullmatch, words))
        known = {"sayso": options_of_sayso, "saysod": options_of_saysod}[program](verbs)
        assert {word.strip("[]") for word in words if word.lstrip("[").startswith("--")} <= known, (
            line
        )


@pytest.mark.parametrize("page", PAGES)
def test_each_link_and_each_named_test_exists(page):
    text = PAGES[page].read_text()
    for path, anchor in re.findall(r'(?:\]\(|src=")(?!http)([^)#"]*)#?([^)"]*)', text):
        target = PAGES[page].parent / path if path else PAGES[page]
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings}
    for path in re.findall(r"`((?:gate|config|adapters|bot|client|tests)/[\w/.]*)`", text):
        assert (ROOT / path).exists(), path
    named = set(re.findall(r"`(test_\w+)`", text))
    tests = "".join(path.read_text() for path in (ROOT / "tests").rglob("*.py")) if named else ""
    assert named <= set(re.findall(r"def (test_\w+)", tests))


@pytest.fixture
def reader(tmp_path):
    """Runs a sample in a project, as an agent, and approves what it asks."""
    project = tmp_path / "shop"
    project.mkdir()
    (project / "token.txt").write_text("token\n")
    (project / "deploy.sh").write_text("#!/bin/sh\necho deployed\n")
    (project / "deploy.sh").chmod(0o755)
    with Destination() as destination:
        target = blocks("sending.md", "toml")[0].replace(
            "https://status.example.org", destination.up().url
        )
        people = AROUND.split("discord = ")[0] + '[network]\nallow_private = ["127.0.0.1/32"]\n'
        people += "[limits]\ncalls_per_minute = 0\n"
        with Saysod(tmp_path / "home", people + target) as gate:
            settings = {
                "SAYSO_URL": gate.url,
                "SAYSO_KEY": gate.key("builder"),
                "SAYSO_HOME": gate.home,
            }
            places = {"HOME": tmp_path, "XDG_CONFIG_HOME": None, "PATH": f"{BIN}:/usr/bin:/bin"}

            def run(*command):
                process = Process(command, env=clean_env(**settings, **places), cwd=project)

                def is_done():
                    for request in gate.api("owner", "GET", "/v1/requests?status=pending")["items"]:
                        gate.decide(request["id"])
                    return process.poll() is not None

                eventually(is_done)
                done = process.finish()
                assert done.returncode == 0, done.stderr
                return done.stdout

            yield run


@pytest.mark.real
def test_the_samples_for_an_agent_run(reader):
    def shell(sample):
        return reader("bash", "-ec", sample)

    def python(prelude, page):
        return reader(sys.executable, "-c", prelude + blocks(page, "python")[0])

    assert shell(blocks("README.md", "sh")[2]) == "deployed\n"
    assert shell(blocks("sending.md", "sh")[0].replace("consent", "consent --yes")).endswith("7\n")
    assert "web" in python("deploy = lambda service: print(service)\n", "sdk.md")
    address = "import os; key = os.environ['SAYSO_KEY']\n"
    sample = blocks("aap.md", "python")[0].replace(
        '"http://127.0.0.1:8347/aap"', "os.environ['SAYSO_URL'] + '/aap'"
    )
    assert "Allow" in reader(sys.executable, "-c", f"{address}{sample}print(verdict)")
    install = blocks("hooks.md", "sh")[0].replace("SAYSO_KEY=… ", "").split("#")[0]
    shell(shell(f"{install} --yes").splitlines()[-1] + " --yes >/dev/null")
    explain = """saysod policy explain tool.TodoWrite --agent builder --params '{"paths": []}'"""
    assert "Result: allow" in shell(explain)


@pytest.mark.real
async def test_make_run_in_a_fresh_clone_leads_to_a_first_approval(tmp_path):
    Process(["git", "clone", ROOT, tmp_path / "clone"]).finish()
    home = Saysod(tmp_path / "home")  # only for a port that is free
    command = shlex.split(blocks("README.md", "sh")[0].split("#")[0])
    with Process(command, cwd=tmp_path / "clone", env=home.env, start_new_session=True) as make:
        try:
            printed = "".join(takewhile(lambda line: not line.startswith("3."), make.stdout))
            link, ask = re.findall(r"^   (\S.*)", printed, re.MULTILINE)
            agent = Process(["sh", "-c", ask], env=clean_env())
            request_id = agent.request_id()
            async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as http:
                inbox = await Browser(http).sign_in(link)
                assert "sayso.hello" in (await inbox.get()).text
                await inbox.answer(
                    home.api("owner", "GET", f"/v1/requests/{request_id}"), "approve"
                )
            assert agent.finish().stdout == "hello\n"
        finally:
            os.killpg(make.pid, signal.SIGTERM)
