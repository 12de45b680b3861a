"""Gets the user's own gate ready: an agent that may use the door, and a service that serves."""

import asyncio
import subprocess
import sys
import time
from contextlib import suppress

from sayso_adapters.config_file import editing
from sayso_adapters.linux.sandbox import SandboxError
from sayso_bot.home.folder import Home
from sayso_bot.home.opening import OpenHome
from sayso_bot.sandbox.attaching import GateAddress
from sayso_config.editing import table
from sayso_gate.permission import LINK

LOG = "saysod.log"
_PATIENCE = 60
_SERVE = "from sayso_bot.cli import main; main()"


def door_role(opened: OpenHome) -> str:
    """A role that holds cap-link and nothing else. One is added if there is none."""
    with editing(opened.home.config_file) as document:
        roles = table(document, "roles")
        name = next((name for name, held in roles.items() if list(held) == [LINK]), None)
        if name is None:
            name = "sender"
            while name in roles:
                name = f"door-{name}"
            roles[name] = [LINK]
    return str(name)


async def ensure_serving(home: Home, address: GateAddress) -> int | None:
    """Returns the id of the process, if it started one. That outlasts this command."""
    service, log = None, home.path / LOG
    if not home.running():
        if home.is_installed:
            raise SandboxError("The service is not running. Run `sudo systemctl start sayso`.")
        with log.open("w") as output:
            # -P and its own folder keep the project's files out of its imports.
            service = subprocess.Popen(
                [sys.executable, "-P", "-c", _SERVE, "--home", home.path, "serve"],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=home.path,
                start_new_session=True,
            )
    deadline = time.monotonic() + _PATIENCE
    while not _answers(address):
        if service and service.poll() is not None and not home.running():
            said = log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise SandboxError(f"The gate did not start: {said.removeprefix('Error: ')}")
        if time.monotonic() > deadline:
            raise SandboxError(
                f"The gate in {home.path} takes no sandboxes. If it was started before an "
                "upgrade, restart it."
            )
        await asyncio.sleep(0.02)
    return service.pid if service and service.poll() is None else None


def _answers(address: GateAddress) -> bool:
    with suppress(OSError), address.connect():
        return True
    return False
