"""Follows "Going to production" as a person with sudo, with the real apt, pipx and pip."""

import pwd
import shutil
from contextlib import contextmanager
from pathlib import Path

import aiohttp
import pytest

from sayso_adapters.config_file import editing
from sayso_bot.home.folder import SYSTEM_HOME
from sayso_bot.install import code
from tests.inbox.conftest import Browser
from tests.linux.machine import run, saysod
from tests.linux.test_install import serving
from tests.linux.test_production import SAM, TRIAL, sam  # noqa: F401
from tests.support import process
from tests.support.guides import Guide, Shell
from tests.support.installing import ROOT
from tests.support.process import eventually, free_port, listening

pytestmark = pytest.mark.real


class SamsShell(Shell):
    def __init__(self):
        super().__init__(SAM, PATH="/usr/local/bin:/usr/bin:/bin")
        shutil.chown(self._state, "sam")

    def start(self, block):
        return super().start(block, user="sam", group=pwd.getpwnam("sam").pw_gid, extra_groups=[])


@pytest.fixture
def shell(monkeypatch):
    """In a copy of the checkout."""
    monkeypatch.setattr(process, "TIMEOUT", 600)  # for the downloads
    rule = Path("/etc/sudoers.d/sam")
    rule.write_text("sam ALL=(ALL) NOPASSWD: ALL\n")
    shutil.copytree(ROOT, SAM / "sayso", ignore=shutil.ignore_patterns(".*", "__pycache__"))
    run("root", "chown", "-R", "sam:", SAM)
    with SamsShell() as shell:
        shell.run("cd sayso")
        yield shell
    rule.unlink()


@contextmanager
def systemd_stand_in():
    """It only notes what it is asked, so the test starts the unit's command itself."""
    program, calls = Path("/usr/sbin/systemctl"), Path("/run/systemd/system/calls")
    calls.parent.mkdir(parents=True)
    program.write_text(f'#!/bin/sh\necho "$*" >>{calls}\n')
    program.chmod(0o755)
    try:
        yield calls
    finally:
        program.unlink()
        shutil.rmtree(calls.parent)


async def test_the_guide_leads_from_a_clone_to_production_and_out_again(shell):
    port = free_port()
    with Guide("production.md") as guide:
        shell.run(guide.sh("pipx install"))
        shell.run(guide.sh("init"))
        with editing(TRIAL / "sayso.toml") as document:
            document["server"]["listen"] = f"127.0.0.1:{port}"
        shell.run(guide.sh("agent add"))
        trial = shell.start(guide.sh("serve"))
        eventually(lambda: trial.poll() is not None or listening("127.0.0.1", port))
        request = shell.run(f"{guide.sh('sayso ask')}export request; echo $request").strip()

        assert "create the user agent-builder" in shell.run(guide.sh("saysod install"))
        with systemd_stand_in() as calls:
            shell.run(guide.sh("install --apply"))
            assert calls.read_text() == "daemon-reload\nenable sayso\nrestart sayso\n"
            assert trial.poll() == 0
            assert run("sam", "cat", SYSTEM_HOME / "server.key").returncode == 1
            with serving():
                assert "service: running" in shell.run(guide.sh("doctor"))
                assert "builder (agent)" in shell.run(guide.sh("whoami"))
                assert shell.run(guide.sh("rotate")).count("Replaced") == 2
                await approve(shell.run(guide.sh("login")).strip(), port, request)
                shell.run(guide.sh("sayso wait"))
                shell.run(guide.sh("backup"))
                assert Path("/var/backups/sayso/first/keys/server.key").exists()
                shell.run(guide.sh("uninstall"))
                assert not listening("127.0.0.1", port)
            assert calls.read_text().endswith("disable --now sayso\ndaemon-reload\n")
        assert not code.PREFIX.exists() and (SYSTEM_HOME / "sayso.db").exists()


async def approve(link, port, request_id):
    key = saysod("key", "issue", "owner").split()[0]
    async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as http:
        url = f"http://127.0.0.1:{port}/v1/requests/{request_id}"
        async with http.get(url, headers={"Authorization": f"Bearer {key}"}) as reply:
            request = await reply.json()
        inbox = await Browser(http).sign_in(link)
        assert "deploy" in (await inbox.get()).text
        await inbox.answer(request, "approve")
