import json
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.discord.state import Message
from tests.support.world import Caller, World
from tests.upgrade.folders import unpack
from tests.upgrade.scene import scene_around

RELEASES = sorted(Path(__file__).with_name("releases").iterdir())


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    """What `record.py` wrote."""
    facts = json.loads((request.param / "facts.json").read_text())
    return SimpleNamespace(folder=request.param, **facts)


@pytest.fixture
async def unstarted(release, tmp_path):
    """The release's home, at the moment when it was recorded, with Discord as it was left."""
    world = World(unpack(release.folder / "home", tmp_path / "home"))
    world.clock.now = datetime.fromisoformat(release.at)
    world.callers = {name: Caller(world, key) for name, key in release.keys.items()}
    async with scene_around(world) as scene:
        scene.discord.posted += [Message(**card) for card in release.cards]
        scene.connect_discord()
        yield scene


@pytest.fixture
async def scene(unstarted):
    await unstarted.world.restart()
    return unstarted


@pytest.fixture
def world(scene):
    return scene.world
