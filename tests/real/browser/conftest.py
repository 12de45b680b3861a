"""Tests run at desktop and at phone size. Those of a module share one Chromium and one loop."""

import shutil

import pytest
from playwright.async_api import async_playwright, expect
from pytest_asyncio import fixture

from tests.link.destination import Destination
from tests.real.browser.tabs import NO_LIMITS, Tabs
from tests.support.world import World

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
SIZES = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 375, "height": 740}, "has_touch": True, "is_mobile": True},
}

expect.set_options(timeout=30_000)


@fixture(scope="module", loop_scope="module")
async def chromium():
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=[*QUIET, "--disable-gpu"]
        )
        yield browser
        await browser.close()


@fixture(loop_scope="module")
async def blank(tmp_path):
    world = World(tmp_path / "home")
    yield world
    await world.stop()


@fixture(loop_scope="module")
async def world(blank):
    return await blank.start(NO_LIMITS)


@pytest.fixture
def destination():
    with Destination() as server:
        yield server.up()


@fixture(params=SIZES, loop_scope="module")
async def tabs(request, chromium, blank):
    tabs = Tabs(chromium, blank, SIZES[request.param])
    yield tabs
    for context in chromium.contexts:
        await context.close()
    assert tabs.troubles == []
