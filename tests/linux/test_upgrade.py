import sysconfig
from functools import partial
from pathlib import Path

import pytest

from sayso_bot.home.folder import SYSTEM_HOME
from sayso_bot.install.settings import SOCKET
from tests.linux.machine import run, saysod
from tests.linux.test_install import URL, serving, system_install, whoami_as_root
from tests.support.installing import first_release, install, wheel

pytestmark = pytest.mark.real


def test_a_system_install_outlasts_an_upgrade_and_its_old_helper_asks_to_be_replaced(tmp_path):
    folder = Path("/opt/upgraded")
    programs = install(folder, first_release(tmp_path), "--no-deps")
    [packages] = folder.glob("venv/lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))  # spares a download
    with system_install(programs):
        key = run("root", programs / "saysod", "key", "issue", "owner").stdout.strip()
        install(folder, wheel(tmp_path), "--no-deps")
        assert not (packages / "bot/cli/serve.py").exists()
        with serving():
            agent = partial(run, "agent-fitter", programs / "sayso", SAYSO_URL=URL)
            assert "fitter" in agent("whoami").stdout
            # Only a helper that the old sudoers rule has started can be found too old.
            refused = agent("run", "--reason", "test", "--as", "root", "--", "id")
            assert "another release" in refused.stderr and "saysod install" in refused.stderr
        SOCKET.unlink(missing_ok=True)
        saysod("install", "--keep-code", "--apply", programs=programs)
        done = whoami_as_root(programs, key)
        assert done.stdout == "root\n", done.stderr
        assert {path.owner() for path in SYSTEM_HOME.iterdir()} == {"sayso"}
