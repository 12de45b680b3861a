"""The emergency stop works whatever is wrong with the config."""

import pytest

from sayso_config.errors import ConfigError
from tests.support.homes import (
    as_first_release_left_it,
    configure,
    ok,
    refused,
    serve_once,
    served_home,
    sql,
)
from tests.support.process import PEOPLE, Saysod
from tests.support.saysod import saysod


def replacing(old, new):
    return lambda file: file.write_bytes(file.read_bytes().replace(old, new))


FAULTS = {
    "bad TOML": replacing(b"[roles]", b"[roles"),
    "unknown key": replacing(b"[roles]", b"[limtis]\n[roles]"),
    "bad store": replacing(b"url =", b"ulr ="),
    "not UTF-8": replacing(b"[roles]", b"# \xff\n[roles]"),
    "another store": replacing(b"gate.db", b"gaet.db"),
    "no path": replacing(b"gate.db", rb"gate\u0000.db"),
    "huge number": replacing(b"[roles]", b"x = " + b"1" * 5000 + b"\n[roles]"),
    "wrong mode": lambda file: file.chmod(0o666),
    "missing": lambda file: file.unlink(),
}


@pytest.fixture
def home(tmp_path):
    return served_home(tmp_path / "home", "sqlite:gate.db")


@pytest.mark.parametrize("is_old", [False, True], ids=["current", "first release"])
@pytest.mark.parametrize("fault", FAULTS)
def test_the_verbs_that_stop_or_read_work_and_say_so(home, tmp_path, fault, is_old):
    if is_old:
        as_first_release_left_it(home, home / "gate.db")
    FAULTS[fault](home / "sayso.toml")
    verbs = ["freeze", "thaw", "freeze builder", "key revoke builder", "key list", "audit verify"]
    verbs += ["login owner --end", f"backup {tmp_path}/backup"]
    verbs += [] if is_old and fault == "missing" else ["login owner"]
    for verb in verbs:
        done = saysod(home, *verb.split())
        assert (done.exit_code, "config is broken" in done.stderr) == (0, True), done.stderr
    assert sql(home / "gate.db", "SELECT scope FROM freezes") == [("builder",)]
    assert [path.name for path in home.glob("*.db")] == ["gate.db"]
    for each in (tmp_path / "new", home):
        ok(each, "restore", tmp_path / "backup")
        assert "revoked  builder" in ok(each, "key", "list")
    if not is_old:
        serve_once(tmp_path / "new")


@pytest.mark.parametrize("fault", ["bad TOML", "wrong mode", "missing"])
def test_a_remembered_config_serves_nothing_and_issues_nothing(home, fault):
    FAULTS[fault](home / "sayso.toml")
    with pytest.raises(ConfigError):
        serve_once(home)
    for verb in ("key issue owner", "agent add new", "consent --yes"):
        assert "sayso.toml" in refused(home, *verb.split())


def test_with_the_service_down_a_person_who_left_the_config_gets_no_link(home):
    replacing(b"principals.owner", b"principals.heir")(home / "sayso.toml")
    assert "not under [principals]" in refused(home, "login", "owner")


def test_a_salvaged_config_is_never_passed_off_as_a_whole_one(home, tmp_path):
    as_first_release_left_it(home, home / "gate.db")
    configure(home, "sqlite:gate.db", '[[policies]]\nthen = "dney"')
    ok(home, "backup", tmp_path / "backup")
    ok(tmp_path / "new", "restore", tmp_path / "backup")
    with pytest.raises(ConfigError, match="policies"):
        serve_once(tmp_path / "new")


def test_a_backup_holds_the_config_that_served_if_the_file_was_emptied(home, tmp_path):
    served = (home / "sayso.toml").read_text()
    (home / "sayso.toml").write_text("")
    ok(home, "freeze", "builder")
    ok(home, "backup", tmp_path / "backup")
    assert (tmp_path / "backup/data/sayso.toml").read_text() == served


def test_a_backup_also_holds_the_config_that_served_if_the_file_was_cut_short(home, tmp_path):
    served = (home / "sayso.toml").read_text()
    (home / "sayso.toml").write_text(served.partition("[principals")[0])
    ok(home, "backup", tmp_path / "backup")
    assert (tmp_path / "backup/data/sayso.toml.served").read_text() == served


def test_a_store_behind_a_loop_of_links_does_not_stop_a_freeze(home):
    (home / "loop").symlink_to("loop")
    replacing(b"gate.db", b"loop")(home / "sayso.toml")
    ok(home, "freeze", "builder")
    assert sql(home / "gate.db", "SELECT scope FROM freezes") == [("builder",)]


def test_a_home_with_no_store_gets_none(tmp_path):
    (tmp_path / "sayso.toml").write_text("[")
    assert "not valid TOML" in refused(tmp_path, "freeze")
    assert not (tmp_path / "sayso.db").exists()


@pytest.mark.real
def test_a_running_service_is_stopped_by_the_names_that_it_runs_on(tmp_path):
    with Saysod(tmp_path / "home", PEOPLE.replace("builder", "earlier")) as gate:
        gate.configure('[store]\nurl = "sqlite:other.db"\n' + PEOPLE)
        assert "Restart to apply" in gate.saysod("reload")
        gate.configure(PEOPLE)
        gate.key("builder")
        for number, config in enumerate(["[", "", '[store]\nurl = "sqlite:other.db"']):
            gate.configure(config)
            assert "Warning" in saysod(gate.home, "freeze", "builder").stderr
            assert gate.ask("a")["status"] == "denied"
            assert ok(gate.home, "login", "owner").startswith(gate.url)
            ok(gate.home, "thaw")
            assert gate.ask(f"b{number}")["status"] == "pending"
        ok(gate.home, "backup", tmp_path / "backup")
        assert "other.db" not in (tmp_path / "backup/data/sayso.toml").read_text()
        ok(gate.home, "key", "revoke", "builder")
        assert gate.ask("c")["code"] == "unauthenticated"
