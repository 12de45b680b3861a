"""Installs the hook in front of a real gate, feeds it the calls, and approves every card.

The gate has its default limits. Its clock is moved on by two seconds for each call and by a minute
for each card, as for a person who answers that fast, so the replay never has to wait for room.
"""

import asyncio
import io
import json
import os
import shlex
import subprocess
import threading
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from unittest import mock

from bench.replay.reading import Call
from bench.replay.scene import Scene
from sayso.hook import main
from sayso.hook.hosts import HOSTS
from sayso_gate.records import Request
from tests.support.process import PEOPLE
from tests.support.world import World


@dataclass
class Played:
    call: Call
    causes: list | None = None  # of its card, if it had one
    offer: str | None = None  # the one that was taken
    block: str | None = None


def play(recording, root, options):
    scene = Scene(root)
    calls = [scene.placed(call) for call in recording.calls]
    scene.furnish(recording.files, calls)
    if options.git:
        scene.commit_all()
    with mock.patch.dict(os.environ, scene.env, clear=True), chdir(scene.project), _loop() as start:
        world = start(World(root / "gate").start("", base=PEOPLE)).result()
        try:
            installed = {}
            for host in {call.host for call in calls}:
                installed[host], policy = scene.install_hook(
                    host, world.url, world.builder.key, options.allow_tests
                )
                start(world.reload(policy.read_text())).result()
            for recorded, call in zip(recording.calls, calls, strict=True):
                played = Played(recorded)
                world.clock.move(seconds=2)
                is_over = threading.Event()
                approving = start(_approve(world, played, is_over))
                hook = _in_this_process if options.fast else _as_a_program
                answer = hook(installed[call.host], _event(call, options.sessions))
                is_over.set()
                approving.result()
                played.block = _why_blocked(answer)
                yield played
        finally:
            start(world.stop()).result()


@contextmanager
def _loop():
    """The gate gets a thread of its own, since the hook needs the main one for its signals."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        yield lambda work: asyncio.run_coroutine_threadsafe(work, loop)
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


async def _approve(world, played, is_over):
    gate = world.service.gate
    while not is_over.is_set():
        await asyncio.sleep(0.005)
        if not await gate.store.state.count_pending("builder"):
            continue
        for card in (await world.owner.call("GET", "/v1/requests?status=pending"))["items"]:
            verdict = gate.rules.starters_verdict(await gate.store.state.get(Request, card["id"]))
            played.causes = [need.why for need in verdict.needs]
            widest = card["offers"][-1] if card["offers"] and not played.call.risky else {}
            played.offer = widest.get("text")
            world.clock.move(seconds=60)
            await world.owner.approve(card, offer=widest.get("id"))


def _event(call, has_session):
    event = {"tool_name": call.tool, "tool_input": call.arguments, "cwd": call.cwd}
    event["hook_event_name"] = HOSTS[call.host].events[0].name
    return json.dumps(event | ({"session_id": call.session} if has_session else {})).encode()


def _as_a_program(command, event):
    done = subprocess.run(["/bin/sh", "-c", command], input=event, capture_output=True, check=True)
    return json.loads(done.stdout or "null")


def _in_this_process(command, event):
    words = shlex.split(command.partition(" || ")[0])
    host, *options = words[words.index("hook") + 1 :]
    with mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(event))):
        return main.decide(HOSTS[host], options)


def _why_blocked(answer):
    """Each host's block is in another field, and all open with the same words."""
    if isinstance(answer, dict):
        return next(filter(None, map(_why_blocked, answer.values())), None)
    return answer if isinstance(answer, str) and answer.startswith("sayso blocked") else None
