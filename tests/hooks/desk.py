"""A user with an empty home, a project and the real agents, who installs a hook alone."""

import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from sayso.hook.install.opencode import NOTHING_TO_DOWNLOAD, QUIET
from tests.start.model import Model, Shell
from tests.start.scene import AGENTS, MODEL_KEY, PATIENCE
from tests.support.process import BIN, PEOPLE, Process

CONFIG = f"""{PEOPLE}
[principals.second]
kind = "agent"

[limits]
calls_per_minute = 0
cards_per_hour = 0
notices_per_hour = 0
"""
NOTE = "Not this time."
HEADLESS = {
    "claude-code": ["claude", "-p", "go"],
    "codex": ["codex", "exec", "go"],
    "gemini": ["gemini", "--skip-trust", "--yolo", "-p", "go"],
    "opencode": ["opencode", "run", "--model", "openai/gpt-5", "go"],
}
_QUIET_CODEX = ("features.plugins=false", "features.apps=false", "features.shell_snapshot=false")
_PROJECT = """
git config --global user.name "Ana Lee"; git config --global user.email ana@example.org
git init -qb main shop; cd shop; mkdir src; echo 'RATE = 20' >src/tax.py
git add -A; git commit -qm Start
"""
GEMINI = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
}


class Ran(NamedTuple):
    cards: list  # the requests that reached a person, in order
    results: list  # what the model was told of each step
    output: str


class Desk:
    def __init__(self, gate):
        self.gate = gate
        self.home = Path(tempfile.mkdtemp(dir="/home"))  # which is thrown away
        self.project = self.home / "shop"
        self.bin = self.home / "bin"  # all of PATH, so that no other copy of an agent is found
        self.bin.mkdir()
        for name in ("sh", "bash", "git", "node", "python3", "touch", "cat", "mkdir", "env"):
            (self.bin / name).symlink_to(f"/usr/bin/{name}")
        self.env = {"HOME": str(self.home), "PATH": f"{AGENTS}/bin:{self.bin}", "LANG": "C.UTF-8"}
        self.env["SAYSO_REPLY_WAIT"] = "0"
        self.sh(_PROJECT, cwd=self.home)
        self.write(".gemini/settings.json", GEMINI)
        for name, content in NOTHING_TO_DOWNLOAD.items():
            self.write(f".config/opencode/{name}", content)

    def sh(self, script, cwd=None):
        cwd = cwd or self.project
        return subprocess.check_output(["/bin/sh", "-ec", script], env=self.env, cwd=cwd, text=True)

    def write(self, name, content):
        (file := self.home / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content))
        return file

    def command(self, program, *args, cwd=None, agent="builder"):
        keys = {"SAYSO_URL": self.gate.url, "SAYSO_KEY": self.gate.key(agent)}
        env = self.env | keys | {"SAYSO_HOME": str(self.gate.home)}
        options = {"capture_output": True, "text": True, "timeout": PATIENCE, "input": ""}
        return subprocess.run([BIN / program, *args], env=env, cwd=cwd or self.project, **options)

    def install(self, host, *options, starter=False, **more):
        """Fails unless install has proven that the hook fires."""
        done = self.command("sayso", "hook", "install", host, "--yes", "--json", *options, **more)
        assert done.returncode == 0 and json.loads(done.stdout)["fires"], done.stderr[-900:]
        if starter:
            self.gate.saysod("policy", "add", json.loads(done.stdout)["policy"], "--yes")
            self.gate.saysod("reload")

    def pending(self):
        return self.gate.api("owner", "GET", "/v1/requests?status=pending&card=true")["items"]

    def spawn(self, *argv, env, cwd=None, **options):
        return Process(argv, env=self.env | env, cwd=cwd or self.project, **options)

    def pointed_at(self, model, argv):
        """The command and the variables with which an agent uses this model."""
        env = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "GEMINI_CLI_NO_RELAUNCH": "true"}
        env |= dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"), MODEL_KEY)
        env |= dict.fromkeys(("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"), model.url)
        env["OPENAI_BASE_URL"] = url = f"{model.url}/v1"
        if argv[0] == "codex":
            provider = f'model_providers.m={{name="m",base_url="{url}",env_key="OPENAI_API_KEY"}}'
            for setting in ('model_provider="m"', provider, *_QUIET_CODEX):
                argv = [*argv, "-c", setting]
        return argv, env | QUIET

    def start(self, host, model, *options, cwd=None):
        argv, env = self.pointed_at(model, [*HEADLESS[host], *options])
        pipes = {"stdin": subprocess.DEVNULL, "stdout": tempfile.TemporaryFile("w+")}  # noqa: SIM115
        options = pipes | {"stderr": subprocess.STDOUT, "cwd": cwd, "start_new_session": True}
        process = self.spawn(*argv, env=env, **options)
        process.log = pipes["stdout"]
        return process

    def run(self, host, steps, *options, verdicts=(), cwd=None):
        """Runs the agent to its end. Cards get the verdicts in order, and then a no."""
        cards, verdicts, end = [], iter(verdicts), time.monotonic() + PATIENCE
        with Model(steps) as model, self.start(host, model, *options, cwd=cwd) as agent, agent.log:
            while agent.poll() is None and time.monotonic() < end:
                time.sleep(0.1)
                for request in self.pending():
                    cards.append(request)
                    self.gate.decide(request["id"], next(verdicts, "deny"), note=NOTE)
            agent.log.seek(0)
            output = agent.log.read()
        assert len(model.results) == len(steps), output
        return Ran(cards, model.results, output)

    def gates(self, host, *options, cwd=None):
        """Whether a command waits for a person. It is approved, and must then run."""
        ran = self.run(
            host, [Shell("git -c a.b=c --version")], *options, verdicts=["approve"], cwd=cwd
        )
        assert "git version" in ran.results[0] or not ran.cards, ran
        assert len(ran.cards) <= 1, "One call made several cards."
        return bool(ran.cards)
