"""Starts and stops a gate's service."""

import signal
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from sayso_adapters.linux import accounts
from sayso_bot.home.folder import Home
from sayso_bot.install.steps import Do, Step
from sayso_config.errors import ConfigError
from sayso_config.privilege import send_signal

START = "systemctl daemon-reload && systemctl enable --now sayso"
_PATIENCE = 30


def has_systemd() -> bool:
    return Path("/run/systemd/system").is_dir()


def systemctl(*commands: str) -> Iterator[Step]:
    """No steps at all on a machine that systemd does not run."""
    for command in commands if has_systemd() else ():
        argv = ["systemctl", *command.split()]
        yield Do(f"run `{' '.join(argv)}`", partial(accounts.run, *argv))


def stop(home: Home) -> None:
    """Call it as the home's owner, who wrote the pid."""
    if pid := home.serving_pid():
        with suppress(ProcessLookupError):
            send_signal(pid, signal.SIGTERM)
        deadline = time.monotonic() + _PATIENCE
        while home.running():
            if time.monotonic() > deadline:
                raise ConfigError(f"The service, process {pid}, did not stop. See its log.")
            time.sleep(0.05)
        time.sleep(0.2)  # it lets go of the home's other locks a moment later
