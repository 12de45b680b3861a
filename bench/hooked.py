"""A project with the hook installed and the starter policy on, in front of a running gate."""

import json
import select
from contextlib import contextmanager

from bench.servers import Sayso
from sayso_adapters.agents import hooks
from tests.support.process import BIN, Process, eventually

LOOK_FOR_A_CARD_AFTER = 0.3  # seconds


class Hooked:
    def __init__(self, gate, scene, host, installed_command):
        self.gate, self.scene, self.host = gate, scene, host
        self._installed_command = installed_command

    def event(self, tool, arguments, cwd=None):
        call = {"tool_name": tool, "tool_input": arguments, "cwd": cwd or str(self.scene.project)}
        return json.dumps(call | {"hook_event_name": "PreToolUse", "session_id": "bench"})

    def as_installed(self, event):
        """Through a shell, as a host runs it."""
        return self._run(["sh", "-c", self._installed_command], event)

    def as_typed(self, event):
        settings = {"SAYSO_URL": self.gate.url, "SAYSO_KEY": self.gate.agent}
        return self._run([BIN / "sayso", "hook", self.host], event, **settings)

    @contextmanager
    def in_a_sandbox(self):
        """One shell stays open inside, so that starting the sandbox is no part of a figure."""
        command = hooks.hook(self.host)["PreToolUse"][0]["hooks"][0]["command"]
        start = [BIN / "saysod", "start", "--workdir", self.scene.project, "sh"]
        with Process(start, env=self.gate.env | self.scene.env) as shell:

            def run(event):
                (self.scene.project / "event.json").write_text(event)
                shell.stdin.write(f"sh -c '{command}' <event.json; echo $?\n")
                shell.stdin.flush()
                assert (said := shell.stdout.readline()) == "0\n", said or shell.stderr.read()
                return True

            yield run
            shell.finish()

    @contextmanager
    def waiting(self, event):
        """The card of a call that asks, while the hook waits for it."""
        with self._started(["sh", "-c", self._installed_command], event) as hook:
            yield eventually(self._cards)[0]
            hook.wait()

    def _cards(self):
        return self.gate.api("owner", "GET", "/v1/requests?status=pending")["items"]

    def _started(self, argv, event, **settings):
        hook = Process(argv, env=self.scene.env | settings, cwd=self.scene.project)
        hook.stdin.write(event)
        hook.stdin.close()
        return hook

    def _run(self, argv, event, **settings):
        """Whether the call was allowed unasked. A card is approved, with its widest offer."""
        had_card = False
        with self._started(argv, event, **settings) as hook:
            while not select.select([hook.stdout], [], [], LOOK_FOR_A_CARD_AFTER)[0]:
                for card in self._cards():
                    offers = [offer["id"] for offer in card["offers"]]
                    self.gate.decide(card["id"], offer=offers[-1] if offers else None)
                    had_card = True
            answer = hook.stdout.read()
            assert hook.wait() == 0, hook.stderr.read()
        return not had_card and '"deny"' not in answer


@contextmanager
def hooked(scene, host="claude-code"):
    with Sayso(scene.root / "gate") as gate:
        command, policy = scene.install_hook(host, gate.url, gate.agent)
        gate.stop()
        gate.saysod("policy", "add", policy, "--yes")
        gate.start()
        yield Hooked(gate, scene, host, command)
