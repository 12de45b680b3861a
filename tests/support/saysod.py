"""Runs a `saysod` verb in this process."""

import asyncio

from click.testing import CliRunner

from sayso_bot.cli import main


def saysod(home, *words, stdin=None):
    command = ["--home", str(home), *words]
    return CliRunner().invoke(main, command, input=stdin, catch_exceptions=False)


async def saysod_beside(world, *words, stdin=None):
    """From an async test, while the world's service runs."""
    return await asyncio.to_thread(saysod, world.home.path, *words, stdin=stdin)
