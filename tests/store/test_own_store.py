"""A home that has served opens its own store, or none."""

import os
import shutil

import pytest

from sayso_adapters.store.engine import StoreError
from sayso_config.errors import ConfigError
from tests.support.homes import (
    as_first_release_left_it,
    configure,
    empty_database,
    ok,
    refused,
    serve_once,
    served_home,
    sql,
)
from tests.support.saysod import saysod

either_release = pytest.mark.parametrize("is_old", [False, True], ids=["current", "first release"])


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


def assert_refused(home, why=r"store\.url.*saysod restore.*\.served"):
    with pytest.raises(StoreError, match=why):
        serve_once(home)
    assert ".served" in refused(home, "key", "issue", "builder")


def assert_serves(home):
    serve_once(home)
    assert "builder" in ok(home, "key", "list")


@either_release
@pytest.mark.parametrize("written", ["sqlite:gaet.db", None, "env:STORE"])
def test_a_mistyped_url_starts_nothing_and_creates_nothing(home, written, is_old, monkeypatch):
    monkeypatch.setenv("STORE", "sqlite:other.db")
    served_home(home, "sqlite:gate.db")
    if is_old:
        as_first_release_left_it(home, home / "gate.db")
    configure(home, written)
    assert_refused(home)
    ok(home, "freeze")
    assert [path.name for path in home.glob("*.db")] == ["gate.db"]
    assert sql(home / "gate.db", "SELECT scope FROM freezes") == [("*",)]
    configure(home, "sqlite:gate.db")
    assert_serves(home)


@either_release
def test_a_store_outside_the_home_is_missed_too(home, tmp_path, is_old):
    served_home(home, f"sqlite:{tmp_path}/gate.db")
    if is_old:
        as_first_release_left_it(home, tmp_path / "gate.db")
    configure(home, f"sqlite:{tmp_path}/gaet.db")
    assert_refused(home)
    configure(home, f"sqlite:{tmp_path}/gate.db")
    assert_serves(home)


def test_another_gates_store_is_refused(home, tmp_path):
    other = served_home(tmp_path / "other")
    configure(served_home(home), f"sqlite:{other}/sayso.db")
    assert_refused(home, "another store")


@either_release
def test_a_copy_serves_and_then_the_store_left_behind_does_not(home, is_old):
    served_home(home)
    if is_old:
        as_first_release_left_it(home, home / "sayso.db")
    ok(home, "store", "copy", "sqlite:new.db")
    configure(home, "sqlite:new.db")
    assert_serves(home)
    configure(home)
    assert_refused(home, "older copy")


def test_a_copy_that_has_fallen_behind_is_refused(home):
    ok(served_home(home), "store", "copy", "sqlite:new.db")
    ok(home, "key", "revoke", "builder")
    configure(home, "sqlite:new.db")
    assert_refused(home, "lacks the latest entries")


def test_a_copy_that_failed_is_refused_even_if_the_home_never_served(home):
    ok(home, "init")
    ok(home, "key", "issue", "owner")
    sql(home / "sayso.db", "UPDATE audit SET text = '{}'")
    assert "nothing was copied" in refused(home, "store", "copy", "sqlite:new.db")
    configure(home, "sqlite:new.db")
    assert_refused(home)


@either_release
def test_a_home_or_its_store_can_be_moved_by_hand(home, tmp_path, is_old):
    served_home(home)
    if is_old:
        as_first_release_left_it(home, home / "sayso.db")
    home = home.rename(tmp_path / "renamed")
    (home / "sayso.db").rename(tmp_path / "moved.db")
    configure(home, f"sqlite:{tmp_path}/moved.db")
    assert_serves(home)


@either_release
def test_deleting_the_store_and_the_marker_starts_with_nothing(home, is_old):
    served_home(home)
    if is_old:
        as_first_release_left_it(home, home / "sayso.db")
    (home / "sayso.db").unlink()
    (home / "sayso.db.served").unlink()
    serve_once(home)
    assert ok(home, "key", "list") == ""


@either_release
@pytest.mark.parametrize("name", ["server.key", "secrets.key"])
def test_a_lost_key_is_not_made_anew_and_does_not_stop_a_freeze(home, name, is_old):
    served_home(home)
    if is_old:
        as_first_release_left_it(home, home / "sayso.db")
    (home / name).unlink()
    ok(home, "init")
    with pytest.raises(ConfigError, match=f"{name} is missing.*backup"):
        serve_once(home)
    ok(home, "freeze")
    assert not (home / name).exists()


def test_a_damaged_id_is_named_by_the_doctor(home):
    sql(served_home(home) / "sayso.db", "UPDATE marks SET body = '7' WHERE name = 'store_ids'")
    ok(home, "freeze")
    assert "marks store_ids" in saysod(home, "doctor").stdout


@pytest.mark.real
@either_release
@pytest.mark.parametrize("fault", ["empty", "another gate's", "emptied", "no [store]"])
def test_only_its_own_postgres_database_is_served(
    home, tmp_path, postgres, fault, is_old, monkeypatch
):
    own, other = postgres.new_database(), postgres.new_database()
    monkeypatch.setenv("STORE", own)
    served_home(home, "env:STORE")
    if is_old:
        as_first_release_left_it(home, own)
        assert "builder" in ok(shutil.copytree(home, tmp_path / "unharmed"), "key", "list")
    if fault == "emptied":
        empty_database(own)
    elif fault == "no [store]":
        configure(home)
    else:
        monkeypatch.setenv("STORE", other)
        if fault == "another gate's":
            served_home(tmp_path / "other", other)
    assert_refused(home, r"saysod restore.*sayso\.db\.served")
    assert not (home / "sayso.db").exists()
    (home / "sayso.db.served").unlink()
    serve_once(home)


@pytest.mark.real
def test_replicas_join_and_follow_a_restore_into_a_new_database(home, tmp_path, postgres):
    first, second = postgres.new_database(), postgres.new_database()
    served_home(home, first)
    replica = tmp_path / "replica"
    shutil.copytree(home, replica, ignore=shutil.ignore_patterns("*.served", "*.lock"))
    assert_serves(replica)
    ok(home, "backup", tmp_path / "backup")
    ok(home, "key", "issue", "owner")
    for each in (home, replica):
        configure(each, second)
    ok(home, "restore", tmp_path / "backup")
    assert_serves(replica)


@pytest.mark.real
def test_a_freeze_finds_the_database_without_its_variable_and_no_file_has_its_password(
    home, postgres, monkeypatch
):
    url = postgres.new_database()
    monkeypatch.setenv("STORE", url.replace("gate@", "gate:PRIVATE@"))
    served_home(home, "env:STORE")
    monkeypatch.delenv("STORE")
    ok(home, "freeze")
    assert sql(url, "SELECT scope FROM freezes") == [("*",)]
    assert not [path for path in home.iterdir() if b"PRIVATE" in path.read_bytes()]


@pytest.mark.real
def test_the_store_that_the_first_release_moved_out_of_is_refused(home, postgres):
    url = postgres.new_database()
    ok(served_home(home), "store", "copy", url)
    configure(home, url)
    serve_once(home)
    as_first_release_left_it(home, url)
    (home / "sayso.db.served").touch()
    for path in home.glob("sayso.db*"):
        os.utime(path, (0, 0))
    configure(home)
    assert_refused(home, "older copy")
    configure(home, url)
    assert_serves(home)
