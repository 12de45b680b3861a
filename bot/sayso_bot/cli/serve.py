"""`saysod serve`."""

import asyncio
import gc
import logging
import resource
import signal
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

import click
import uvloop

from sayso_adapters.terminal import say
from sayso_bot.cli.common import with_home
from sayso_bot.cli.provisioning import set_up, with_given
from sayso_bot.door.launchers import taking_sandboxes
from sayso_bot.home import reloading
from sayso_bot.home.folder import Home
from sayso_bot.home.host import TRIAL_NOTICE, runs_as_a_person
from sayso_bot.home.opening import open_home, serving
from sayso_bot.home.provisioning import Given, accept_keys, read_api_keys
from sayso_bot.runtime import logs
from sayso_bot.runtime.service import Service, running
from sayso_bot.runtime.verbs import answering_verbs
from sayso_bot.web.app import listening
from sayso_config import lint
from sayso_config.privilege import give_up_root

log = logging.getLogger(__name__)


@click.command()
@with_home
@with_given
def serve(home: Home, given: Given) -> None:
    """Run the service. SIGHUP reloads the config; SIGTERM drains and exits."""
    if given:
        home.require_not_served()
        set_up(home, replace(given, ends_earlier_keys=False), say)
    keys = uvloop.run(read_api_keys(given.api_keys))

    async def end_earlier_keys(service: Service) -> None:
        """Only now, so that a start that fails can be rolled back."""
        async for change in accept_keys(service.gate, keys, log.debug, ends_earlier=True):
            say(change)

    run_service(home, end_earlier_keys)


def run_service(home: Home, when_ready: Callable[[Service], Awaitable[None]] | None = None) -> None:
    give_up_root()
    logs.configure()
    _allow_many_connections()
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # until there is something to reload
    uvloop.run(_serve(home, when_ready))


async def _serve(home: Home, when_ready: Callable[[Service], Awaitable[None]] | None) -> None:
    signals: asyncio.Queue[signal.Signals] = asyncio.Queue()
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, signals.put_nowait, number)
    # Only now, so that a reload which is asked for during the start is not lost.
    with serving(home, "serve"):
        async with (
            open_home(home) as opened,
            running(opened) as service,
            taking_sandboxes(service),
            answering_verbs(opened, service),
            listening(service),
        ):
            for warning in lint.warnings(service.config):
                log.warning(warning)
            log.info("serving %s at %s", home.path, service.config.server.local_url)
            if runs_as_a_person():
                log.info(TRIAL_NOTICE)
            _collect_garbage_less_often()
            if when_ready:
                await when_ready(service)
            while await signals.get() is signal.SIGHUP:
                await reloading.apply_and_report(home, service.reload)
            log.info("stopping")


def _collect_garbage_less_often() -> None:
    """What is loaded by now stays for good, and a call's objects are freed without a collection."""
    gc.freeze()
    gc.set_threshold(20_000, 10, 50)


def _allow_many_connections() -> None:
    """Each waiting agent holds a socket, and the usual soft limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 65536 if hard == resource.RLIM_INFINITY else min(hard, 65536)
    with suppress(ValueError):  # macOS has a lower ceiling than it reports
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
