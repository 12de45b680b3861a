"""Records a home for all later code to open. At each release, in its checkout, run:

    .venv/bin/python -m tests.upgrade.record

Every key in what it writes is made for the occasion, and opens nothing else.
"""

import asyncio
import json
import tempfile
from importlib.metadata import version
from pathlib import Path

from tests.support.world import World
from tests.upgrade import story
from tests.upgrade.folders import pack
from tests.upgrade.scene import scene_around


async def record(scratch, into):
    world, backup = World(scratch / "home"), scratch / "backup"
    async with scene_around(world) as scene:
        held = await story.fill(scene, backup)
        facts = {
            "at": world.clock().isoformat(),
            "checkpoint": (await scene.saysod("audit", "verify")).split()[-1],
            "cards": [
                {"id": message.id, "channel": message.channel, "body": message.body}
                for message in scene.discord.messages()
            ],
            "answers": await story.answers(world),
        }
        pack(world.home.path, into / "home")
        pack(backup, into / "backup")
        write(into / "facts.json", held | facts)
        write(into / "names.json", await story.names(scene, held, backup))


def write(path, content):
    """One line for each item, since nobody reads these whole."""
    lines = []
    for name, value in content.items():
        text = json.dumps(value)
        if isinstance(value, dict):
            items = (f"  {json.dumps(key)}: {json.dumps(each)}" for key, each in value.items())
            text = "{\n" + ",\n".join(items) + "\n}"
        lines.append(f"{json.dumps(name)}: {text}")
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    release = Path(__file__).with_name("releases") / version("sayso")
    release.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(record(Path(scratch), release))
