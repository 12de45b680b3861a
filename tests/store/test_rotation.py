"""`saysod rotate`: the old key stops working, and nothing else is lost."""

import asyncio
import itertools
import os
import shutil
from contextlib import ExitStack

import aiohttp
import pytest

from sayso_bot.home import served
from sayso_bot.home.folder import Home
from sayso_bot.home.opening import open_home
from sayso_config.errors import ConfigError
from sayso_gate.approval.phone_buttons import Button, Buttons
from sayso_gate.records import Request
from tests.inbox.conftest import Browser
from tests.link.destination import SENDER, Destination
from tests.link.sending import send, switch_on
from tests.store.test_failed_restores import killed_at
from tests.support.homes import afresh, ok, refused, serve_once, served_home, sql
from tests.support.process import PEOPLE, Process, Saysod, eventually
from tests.support.saysod import saysod, saysod_beside

KEYS = pytest.mark.parametrize("name", ["server", "secrets"])


def secret_in(home, name="name"):
    async def read():
        async with open_home(Home(home)) as opened:
            return await opened.secrets.resolve(f"secret:{name}")

    return asyncio.run(read())


def rotations(home):
    assert "whole" in ok(home, "audit", "verify")
    return ok(home, "audit", "export").count('_key.rotated"')


async def rotate(world, name):
    assert (await saysod_beside(world, "rotate", name, "--yes")).exit_code == 0
    await world.settle()


@KEYS
def test_it_says_what_it_ends_and_changes_nothing_without_a_yes(tmp_path, name):
    home = served_home(tmp_path / "home")
    before = (home / f"{name}.key").read_bytes()
    done = saysod(home, "rotate", name, stdin="y\n")
    assert done.exit_code == 1 and "--yes" in done.stderr
    assert "ends" in done.stdout and "older backup" in done.stdout
    assert ((home / f"{name}.key").read_bytes(), rotations(home)) == (before, 0)


async def test_tokens_buttons_and_sign_ins_end_while_approvals_and_cards_stand(world):
    approved, pending = await world.approved(), await world.builder.ask("other")
    buttons = Buttons(world.service.gate, "ntfy")
    request = await world.service.store.state.get(Request, pending["id"])
    old_button = buttons.secret(request, "owner", Button.APPROVE)
    link = (await saysod_beside(world, "login", "owner")).stdout.strip()
    async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as http:
        browser = await Browser(http).sign_in(link.replace("http://127.0.0.1:0", world.url))
        await rotate(world, "server")
        assert (await browser.get()).status == 401
    assert (await world.builder.redeem(approved)).refusal == (403, "token_invalid")
    assert (await world.builder.redeem(await world.builder.get(approved))).status == 200
    assert await buttons.press("owner", old_button) is None
    await buttons.press("owner", buttons.secret(request, "owner", Button.APPROVE))
    assert (await world.builder.get(pending))["status"] == "approved"
    assert len(await world.audit("server_key.rotated")) == 1


async def test_a_running_service_goes_on_sending_with_its_secrets(blank):
    with Destination() as destination:
        await blank.start(SENDER + destination.up().target())
        await switch_on(blank, status="only-for-tests")
        await rotate(blank, "secrets")
        assert (await send(blank, "status", text="hello"))["status"] == "sent"
        assert "only-for-tests" in str(destination.received[0].headers)


@KEYS
def test_the_old_key_is_refused_but_an_older_backup_restores_with_it(tmp_path, name):
    home = served_home(tmp_path / "home")
    file, [(sealed,)] = home / f"{name}.key", sql(home / "sayso.db", "SELECT body FROM secrets")
    ok(home, "backup", tmp_path / "before")
    ok(home, "rotate", name, "--yes")
    ok(home, "backup", tmp_path / "after")
    if name == "secrets":
        sealed = sealed if isinstance(sealed, bytes) else sealed.encode()
        assert not any(sealed in path.read_bytes() for path in home.iterdir())

    shutil.copy(tmp_path / f"before/keys/{name}.key", file)
    with pytest.raises(ConfigError, match=f"replaced by `saysod rotate {name}`"):
        serve_once(home)
    for words in (["rotate", name, "--yes"], ["backup", tmp_path / "wrong"]):
        assert "no longer works" in refused(home, *words)
    ok(home, "freeze")

    for backup, count in (("before", 0), ("after", 1)):
        ok(home, "restore", tmp_path / backup)
        assert (secret_in(home), rotations(home)) == ("value", count)


def test_a_secret_that_does_not_open_stops_the_rotation_and_is_named(tmp_path):
    home = served_home(tmp_path / "home")
    ok(home, "rotate", "secrets", "--yes")
    (home / "secrets.key").write_bytes(os.urandom(32))  # it was lost, and made anew
    assert "secret:name does not open" in refused(home, "rotate", "secrets", "--yes")
    ok(home, "secret", "set", "name", stdin="again")
    ok(home, "rotate", "secrets", "--yes")
    assert (secret_in(home), rotations(home)) == ("again", 2)


@pytest.mark.real
@KEYS
@pytest.mark.parametrize("engine", ["sqlite", "postgres"])
def test_a_rotation_can_be_killed_at_any_step_and_run_again(tmp_path, name, engine, request):
    url = request.getfixturevalue("postgres").new_database() if engine == "postgres" else None
    home, outcomes = served_home(tmp_path / "home", url), set()
    file = home / f"{name}.key"
    for step in itertools.count():
        old, count = file.read_bytes(), rotations(home)
        was_killed = killed_at(step, home, "rotate", name, "--yes")
        if not url:  # a backup, as the very next thing, holds keys that fit
            ok(afresh(home, tmp_path / "copy"), "backup", tmp_path / f"backup{step}")
            ok(tmp_path / f"new{step}", "restore", tmp_path / f"backup{step}")
            assert secret_in(tmp_path / f"new{step}") == "value"
        was_in_place = file.read_bytes() != old
        serve_once(home)
        assert secret_in(home) == "value" and served.recall(Home(home)).store_url
        took_effect = file.read_bytes() != old
        assert rotations(home) == count + took_effect
        outcomes.add((took_effect, was_in_place))
        ok(home, "rotate", name, "--yes")
        assert file.read_bytes() != old and secret_in(home) == "value"
        assert [path.name for path in home.glob(f"*{name}.key*")] == [file.name]
        if not was_killed:
            break
    assert outcomes == {(False, False), (True, False), (True, True)}


@pytest.mark.real
def test_the_service_finishes_a_rotation_that_was_killed_after_its_commit(tmp_path):
    with Saysod(tmp_path / "home", PEOPLE) as gate:
        old = gate.get(gate.decide(gate.ask("a")["id"])["id"])
        for step in itertools.count():
            assert killed_at(step, gate.home, "rotate", "server", "--yes")
            if rotations(gate.home):
                break
        assert gate.ask("b")["status"] == "pending"
        claim = {field: old[field] for field in ("token", "action", "params")}
        assert gate.api("builder", "POST", "/v1/redeem", claim)["code"] == "token_invalid"
        assert not (gate.home / "server.key.next").exists()


@pytest.mark.real
@KEYS
def test_a_replica_with_the_old_key_decides_nothing_until_it_has_the_new(postgres, tmp_path, name):
    env, config = {"STORE": postgres.new_database()}, f'[store]\nurl = "env:STORE"\n{PEOPLE}'
    first, second = (Saysod(tmp_path / each, config, env=env) for each in ("first", "second"))
    second._keys = first._keys
    for key in first.home.glob("*.key"):
        shutil.copy(key, second.home)

    def verb(gate, *words, stdin=None):
        return Process([gate.bin / "saysod", *words], env=gate.env).finish(stdin)

    with ExitStack() as stack:
        for gate in (first, second):
            stack.enter_context(gate)
        assert verb(second, "secret", "set", "name", stdin="value").returncode == 0
        pending = second.ask("a")
        path = f"/v1/requests/{pending['id']}"
        first.key("owner")
        first.saysod("rotate", name, "--yes")

        for call in (("POST", f"{path}/decision", {"verdict": "approve"}), ("GET", path)):
            assert second.api("owner", *call)["code"] == "replica_out_of_date"
        assert second.api("owner", "GET", "/healthz")["status"] == 503
        assert f"Copy {name}.key into {second.home}" in second.log.read_text()
        assert first.decide(pending["id"])["status"] == "approved"
        first.stop()  # with no peer left, a reload would otherwise put the old keys in force
        for words in (["secret", "set", "name"], ["rotate", name, "--yes"], ["reload"]):
            assert f"Copy {name}.key" in verb(second, *words, stdin="other").stderr

        (second.home / f"{name}.key").write_bytes(os.urandom(32))
        eventually(lambda: "not those in force" in second.log.read_text())
        shutil.copy(first.home / f"{name}.key", second.home)
        eventually(lambda: second.api("owner", "GET", "/healthz")["status"] == "ok")
        first.start()
        claim = {field: second.get(pending["id"])[field] for field in ("token", "action", "params")}
        assert first.api("builder", "POST", "/v1/redeem", claim)["redeemed_at"]
        assert served.recall(Home(second.home)).store_url == env["STORE"]
        second.saysod("rotate", "secrets", "--yes")  # which opens the secret that it set
