"""The plan for `saysod uninstall`."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from sayso_adapters.linux import accounts, elevation
from sayso_bot.home.folder import SERVICE_USER, SYSTEM_CONFIG, SYSTEM_HOME, SYSTEM_UNIT, Home
from sayso_bot.install import code, moving, personal, service
from sayso_bot.install.settings import SOCKET
from sayso_bot.install.steps import Do, Step, delete
from sayso_config.loading import ADMIN_GROUP
from sayso_config.privilege import working_as


def system(*, delete_data: bool) -> Iterator[Step]:
    """The sudoers rule goes before the helper that it names, and saysod itself goes last."""
    host = accounts.existing()
    ours = accounts.created(host)
    if SYSTEM_UNIT.exists():
        yield from service.systemctl("disable --now sayso")
    if (
        SERVICE_USER in ours.users
        and SYSTEM_HOME.exists()
        and (SYSTEM_UNIT.exists() or delete_data)
    ):
        yield Do("stop the service, if it is running", _stop)
    helper = (elevation.SUDOERS, elevation.LAUNCHER.parent, elevation.CONFIG, elevation.COPIES)
    yield from _deleting(*helper, SOCKET.parent, moving.DRAFT.path)
    if SYSTEM_UNIT.exists():
        yield from _deleting(SYSTEM_UNIT)
        yield from service.systemctl("daemon-reload")
    if delete_data and SERVICE_USER in ours.users:
        yield from _deleting(SYSTEM_HOME, SYSTEM_CONFIG.parent)
        # The service has stopped. Without --force, a container's process with that uid blocks it.
        userdel = partial(accounts.run, "userdel", "--force", SERVICE_USER)
        yield Do(f"delete the user {SERVICE_USER}", userdel)
    if delete_data and ADMIN_GROUP in ours.groups:
        yield Do(f"delete the group {ADMIN_GROUP}", partial(accounts.run, "groupdel", ADMIN_GROUP))
    if code.INSTALLED.exists():
        links = [link for link in code.LINKS if link.resolve().is_relative_to(code.PREFIX)]
        yield from _deleting(*links)
        yield Do(f"delete {code.PREFIX}", code.remove)


def for_user(home: Home) -> Iterator[Step]:
    if files := personal.unit_files(Path.home(), home):
        if home.running():
            yield Do("stop the service", partial(service.stop, home))
        yield from _deleting(*files)


def _stop() -> None:
    with working_as(SERVICE_USER):
        service.stop(Home(SYSTEM_HOME))


def _deleting(*paths: Path) -> Iterator[Step]:
    for path in filter(os.path.lexists, paths):
        yield Do(f"delete {path}", partial(delete, path))
