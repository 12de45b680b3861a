"""Whatever stops a restore, the home is the old one, or the restored one, or stays shut."""

import itertools
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from sayso_config.errors import ConfigError
from tests.support.homes import (
    afresh,
    configure,
    empty_database,
    ok,
    refused,
    serve_once,
    served_home,
    sql,
)
from tests.support.process import BIN, Process, Saysod, clean_env, eventually
from tests.support.saysod import saysod


@pytest.fixture
def backup(tmp_path):
    """It is another gate's, so each of its files differs from the home's."""
    ok(served_home(tmp_path / "source"), "backup", tmp_path / "backup")
    return tmp_path / "backup"


@pytest.fixture
def home(tmp_path):
    return served_home(tmp_path / "home")


def contents(home):
    keys = [(home / name).read_bytes() for name in ("server.key", "secrets.key")]
    return ok(home, "key", "list"), keys


def is_frozen(home):
    return "gate.frozen" in ok(home, "audit", "export")


def assert_shut(home):
    with pytest.raises(ConfigError, match="Run `saysod restore` again"):
        serve_once(home)


def cut(path, size):
    path.write_bytes(path.read_bytes()[:size])


def swap_key(backup, name, *, hashed=True):
    (backup / "keys" / name).write_bytes(os.urandom(32))
    if not hashed:
        (backup / "data/keys.sha256").unlink()


DAMAGE = {
    "holds no store": lambda backup: cut(backup / "data/sayso.db", 0),
    "malformed": lambda backup: cut(backup / "data/sayso.db", 20_000),
    "not a database": lambda backup: (backup / "data/sayso.db").write_text("junk" * 999),
    "api_keys": lambda backup: sql(backup / "data/sayso.db", "UPDATE api_keys SET body = '{'"),
    "audit entry 1": lambda backup: sql(backup / "data/sayso.db", "UPDATE audit SET text = '{}'"),
    "no such table": lambda backup: sql(backup / "data/sayso.db", "DROP TABLE walls"),
    "server.key is damaged": lambda backup: swap_key(backup, "server.key"),
    "secrets.key does not open": lambda backup: swap_key(backup, "secrets.key", hashed=False),
    "secrets.key is missing": lambda backup: (backup / "keys/secrets.key").unlink(),
}


@pytest.mark.parametrize("named", DAMAGE)
def test_a_damaged_backup_changes_no_old_home_and_starts_no_new_one(backup, home, tmp_path, named):
    before, new = contents(home), tmp_path / "new"
    DAMAGE[named](backup)
    assert named in refused(home, "restore", backup)
    serve_once(home)
    assert (contents(home), is_frozen(home)) == (before, False)
    ok(new, "init")
    refused(new, "restore", backup)
    assert_shut(new)


def test_a_backup_with_no_hashes_of_its_keys_restores(backup, tmp_path):
    (backup / "data/keys.sha256").unlink()
    ok(tmp_path / "new", "restore", backup)
    assert contents(tmp_path / "new") == contents(tmp_path / "source")


def test_a_trial_restore_leaves_the_store_that_the_backups_config_names(tmp_path):
    home = served_home(tmp_path / "home", f"sqlite:{tmp_path}/gate.db")
    ok(home, "backup", tmp_path / "backup")
    assert "another home" in refused(tmp_path / "new", "restore", tmp_path / "backup")
    assert not is_frozen(home)


def test_a_backup_that_fails_leaves_nothing_behind(home, tmp_path):
    sql(home / "sayso.db", "INSERT INTO freezes VALUES ('builder', '[]')")
    assert "freezes builder" in refused(home, "backup", tmp_path / "backup")
    assert list((tmp_path / "backup").iterdir()) == []


def killed_at(step, home, *words):
    """Runs a verb, and kills it just before that change to a file. Returns whether it got there."""
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return status != 0
    steps = itertools.count()

    def die(event, _):
        changes = ("os.rename", "os.remove", "os.mkdir", "os.link", "sqlite3.connect")
        if event in changes and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    try:
        sys.addaudithook(die)
        os._exit(saysod(home, *map(str, words)).exit_code)
    finally:
        os._exit(2)


@pytest.mark.real
@pytest.mark.parametrize("into", ["a crashed home", "a new home", "postgres"])
def test_a_restore_can_be_killed_at_any_step_and_run_again(backup, tmp_path, into, request):
    original, restored, old = tmp_path / "original", contents(tmp_path / "source"), None
    if into == "a crashed home":
        with Saysod(original) as gate:
            gate.key("owner")  # it is only in the write-ahead log
        old = contents(afresh(original, tmp_path / "home"))
    else:
        original.mkdir(mode=0o700)
    url = request.getfixturevalue("postgres").new_database() if into == "postgres" else None
    outcomes = set()
    for step in itertools.count():
        home = afresh(original, tmp_path / "home")
        if url:
            empty_database(url)
            configure(home, url)
        if not killed_at(step, home, "restore", backup):
            break
        if (home / "restore.unfinished").exists():
            outcomes.add("shut")
            assert_shut(home)
            ok(home, "restore", backup)
        elif not (home / "server.key").exists():
            continue  # it had not begun
        elif contents(home) == old:
            outcomes.add("old")
            continue
        serve_once(home)
        assert (contents(home), is_frozen(home)) == (restored, True)
        if old:
            [aside] = home.glob("before-restore-*")
            configure(aside)
            assert contents(aside) == old
    assert outcomes == ({"old", "shut"} if old else {"shut"})


@pytest.mark.real
def test_a_backup_that_is_killed_is_whole_or_refused(home, tmp_path):
    for step in itertools.count():
        backup, new = tmp_path / f"backup{step}", tmp_path / f"new{step}"
        was_killed = killed_at(step, home, "backup", backup)
        done = saysod(new, "restore", str(backup))
        assert "not a whole backup" in done.stderr or contents(new) == contents(home)
        if not was_killed:
            assert done.exit_code == 0
            break


@pytest.mark.real
def test_a_database_that_is_not_empty_is_left_with_its_keys(backup, tmp_path, postgres):
    home = served_home(tmp_path / "home", postgres.new_database())
    before = contents(home)
    assert "not empty" in refused(home, "restore", backup)
    assert contents(home) == before


@pytest.mark.real
def test_no_verb_disturbs_a_restore(backup, home):
    slow = backup / "data/sayso.db"
    store = slow.read_bytes()
    slow.unlink()
    os.mkfifo(slow)
    with Process([BIN / "saysod", "--home", home, "restore", backup], env=clean_env()) as restore:
        eventually(lambda: (home / ".sayso-restoring-sayso.db").exists())
        assert "No service is running" in refused(home, "reload")
        for words in (["thaw"], ["key", "issue", "owner"], ["init"], ["restore", backup]):
            assert "Try again" in refused(home, *words)
        with pytest.raises(ConfigError, match="in use by a restore"):
            serve_once(home)
        slow.write_bytes(store)
        assert restore.finish().returncode == 0
    assert is_frozen(home)


def restore_with_ever_more_room(disk, original, backup):
    """Runs in a mount namespace of its own."""
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=3m", "small", disk], check=True)
    old, restored, failures = contents(original), contents(backup.with_name("source")), 0
    for room in itertools.count(0, 12_288):
        home = afresh(original, disk / "home")
        free = os.statvfs(disk)
        (disk / "filler").write_bytes(bytes(free.f_bavail * free.f_frsize - room))
        done = saysod(home, "restore", str(backup))
        (disk / "filler").unlink()
        if done.exit_code == 0:
            break
        assert "room" in done.stderr or "No space" in done.stderr, done.stderr
        assert contents(home) == old
        failures += 1
    assert (contents(home), is_frozen(home), failures > 5) == (restored, True, True)


@pytest.mark.real
@pytest.mark.skipif(sys.platform != "linux", reason="needs a mount namespace")
def test_a_full_disk_leaves_the_old_home(backup, home, tmp_path):
    (tmp_path / "disk").mkdir()
    code = f"import sys, {__name__} as t; t.restore_with_ever_more_room(*map(t.Path, sys.argv[1:]))"
    command = ["unshare", "-rm", sys.executable, "-c", code, tmp_path / "disk", home, backup]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True)
