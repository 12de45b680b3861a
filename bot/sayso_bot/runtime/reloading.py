"""How a verb has the running service reload: SIGHUP goes in, and a report file comes out."""

import json
import logging
import os
import signal
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from sayso_adapters.store.engine import StoreError
from sayso_bot.runtime.home import Home
from sayso_config.errors import ConfigError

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
    """The service's answer, or None if it is not running."""
    pid = home.serving_pid()
    if pid is None:
        return None
    asked = time.time()
    os.kill(pid, signal.SIGHUP)
    while time.time() < asked + PATIENCE:
        time.sleep(0.01)
        with suppress(FileNotFoundError, json.JSONDecodeError):
            report = json.loads(home.reload_report.read_text())
            if report["began"] >= asked:
                if not report["ok"]:
                    raise ConfigError(report["message"])
                return str(report["message"])
    raise ConfigError(f"The service (process {pid}) did not answer in {PATIENCE} s. See its log.")
