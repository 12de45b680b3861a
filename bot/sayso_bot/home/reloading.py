"""How a verb has the running service reload: SIGHUP goes in, and a report file comes out."""

import json
import logging
import signal
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from sayso_adapters.store.engine import StoreError
from sayso_bot.home.folder import Home
from sayso_config.errors import ConfigError
from sayso_config.privilege import send_signal

PATIENCE = 15

log = logging.getLogger(__name__)


async def apply_and_report(home: Home, reload: Callable[[], Awaitable[str]]) -> None:
    began = time.time()
    try:
        ok, message = True, await reload()
        log.info(message)
    except ConfigError as error:
        ok, message = False, f"{error}\nThe last good config is still running."
        log.error(message)
    except StoreError as error:
        ok, message = False, f"The reload could not be completed: {error}"
        log.error(message)
    with suppress(OSError):  # a full disk must not stop the service
        home.reload_report.write_text(json.dumps({"began": began, "ok": ok, "message": message}))


def request(home: Home) -> str | None:
    """The service's answer, or None if none is running.

    Any reload that began after the asking has read this caller's change, so callers can share one.
    """
    signalled, asked, deadline = None, 0.0, time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        if signalled and (report := _report_since(home, asked)):
            if not report["ok"]:
                raise ConfigError(report["message"])
            return str(report["message"])
        running = home.running()
        if running is None or running.verb != "serve":  # a set-up's trial ends by itself
            return None
        if running.pid and running.pid != signalled:
            signalled, asked = running.pid, time.time()
            with suppress(ProcessLookupError):
                send_signal(signalled, signal.SIGHUP)
        time.sleep(0.01)
    raise ConfigError(
        f"The service (process {signalled}) did not answer in {PATIENCE} s. See its log."
    )


def _report_since(home: Home, asked: float) -> dict[str, Any] | None:
    with suppress(FileNotFoundError, json.JSONDecodeError):
        report: dict[str, Any] = json.loads(home.reload_report.read_text())
        if asked <= report["began"] <= time.time():  # a later time is from before a step back
            return report
    return None
