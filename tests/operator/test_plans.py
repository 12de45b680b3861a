import getpass
import os
import plistlib
import pty
from pathlib import Path

import pytest

from sayso_adapters.config_file import parse
from sayso_adapters.linux.accounts import Accounts, Join, Leave
from sayso_adapters.linux.code_guard import require_guarded
from sayso_adapters.linux.sync import plan
from sayso_bot.home.folder import Home
from sayso_bot.install import personal
from sayso_config.errors import ConfigError
from tests.support.process import BIN, PEOPLE, Process, Saysod, clean_env


def config(*capabilities, agent="a"):
    text = f'[roles]\nr = {list(capabilities)}\n[principals.{agent}]\nkind = "agent"\nroles = ["r"]'
    return parse(f'{text}\n[principals.guest]\nkind = "ephemeral"', Path("sayso.toml"))


def test_an_agent_gets_a_user_and_its_groups_but_never_the_group_that_writes_the_config():
    planned = plan(config("cap-commit", "cap-admin"), Accounts(), Accounts())
    assert planned.new_os_users == {"a": "agent-a"}
    assert [each for each in planned.changes if isinstance(each, Join)] == [
        Join("agent-a", "sayso-commit")
    ]


def test_only_memberships_that_sync_made_are_revoked():
    made, by_hand = ("agent-a", "sayso-x"), ("ann", "sayso-x")
    ours = Accounts({"agent-a": 1}, {"sayso-x": 2}, {made})
    planned = plan(config(), Accounts(ours.users, ours.groups, {made, by_hand}), ours)
    assert (planned.changes, planned.strangers) == ([Leave(*made)], [by_hand])


@pytest.mark.parametrize(
    ("wanted", "host", "cause"),
    [
        (config("cap-x", "x"), Accounts(), "would share the group"),
        (config("admin"), Accounts(), "would share the group"),
        (config("cap-" + "x" * 27), Accounts(), "too long"),
        (config(agent="a" * 27), Accounts(), "too long"),
        (config("cap-x"), Accounts(groups={"sayso-x": 1}), "did not create"),
        (config(), Accounts(users={"agent-a": 1}), "did not create"),
    ],
)
def test_a_name_that_collides_or_does_not_fit_is_refused(wanted, host, cause):
    with pytest.raises(ConfigError, match=cause):
        plan(wanted, host, Accounts())


def test_only_a_holder_or_root_grants_a_privileged_capability():
    host = Accounts({}, {"sayso-link": 1}, {("ann", "sayso-link")})
    assert Join("agent-a", "sayso-link") in plan(config("cap-link"), host, host, "ann").changes
    with pytest.raises(ConfigError, match="cannot grant cap-link"):
        plan(config("cap-link"), host, host, "bob")


def test_code_that_another_user_can_write_is_refused(tmp_path):
    tmp_path.chmod(0o777)
    with pytest.raises(ConfigError, match="/opt/sayso"):
        require_guarded([tmp_path])


def test_a_user_install_waits_for_apply_and_then_has_nothing_more_to_do(tmp_path):
    def install(*args):
        env = clean_env(HOME=tmp_path, XDG_CONFIG_HOME=None, SAYSO_HOME=tmp_path / "my gate")
        return Process([BIN / "saysod", "install", "--user", *args], env=env).finish().stdout

    assert "Plan:" in install()
    assert not list(tmp_path.iterdir())
    assert "Applied" in install("--apply")
    assert (tmp_path / "my gate/sayso.toml").exists()
    assert "Nothing to change" in install("--apply")


@pytest.mark.parametrize(("early", "then"), [(b"y\n", b"n\n"), (b"n\n", b"y\n")])
def test_only_an_answer_typed_after_the_plan_counts(tmp_path, early, then):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, early)
    env = clean_env(HOME=tmp_path, XDG_CONFIG_HOME=None, SAYSO_HOME=tmp_path / "gate")
    install = Process([BIN / "saysod", "install", "--user"], env=env, stdin=terminal)
    install.question()
    os.write(keyboard, then)
    assert ("Applied" in install.finish().stdout) == (then == b"y\n")


def test_macos_gets_a_launchd_agent(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    steps, _ = personal.plan(Path("/bin/saysod"), Home(tmp_path), "darwin")
    argv = plistlib.loads(steps[-1].content)["ProgramArguments"]
    assert argv == ["/bin/saysod", "--home", str(tmp_path), "serve"]


def test_the_doctor_says_when_an_agent_shares_the_services_user(tmp_path):
    gate = Saysod(tmp_path / "home", f'{PEOPLE}os_user = "{getpass.getuser()}"')
    done = Process([BIN / "saysod", "doctor"], env=gate.env).finish()
    assert "cap-approve (hook-enforced)" in done.stdout
    assert "FAIL  principal builder: it shares the OS user" in done.stdout
