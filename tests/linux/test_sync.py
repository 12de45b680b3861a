import shutil
import tempfile
from pathlib import Path

import pytest

from sayso_adapters.linux import accounts
from tests.linux.machine import accounts_restored, run, saysod, start
from tests.support.process import BIN, Saysod

pytestmark = pytest.mark.real

CONFIG = """
[permission]
backend = "os"
[roles]
committer = ["cap-commit"]
[actions.commit]
requires = "cap-commit"
[principals.scribe]  # keep me
kind = "agent"
roles = ["committer"]
[principals.idler]
kind = "agent"
"""


@pytest.fixture
def gate(tmp_path):
    with accounts_restored(), Saysod(tmp_path / "home", CONFIG) as gate:
        yield gate


def sync(gate, *args):
    return saysod("--home", gate.home, "permission", "sync", *args)


def drop(gate, text):
    path = gate.home / "sayso.toml"
    path.write_text(path.read_text().replace(text, ""))


def test_a_plan_changes_nothing_and_a_second_apply_has_nothing_to_do(gate):
    before = accounts.existing()
    assert "add agent-scribe to sayso-commit" in sync(gate)
    assert accounts.existing() == before
    sync(gate, "--apply")
    config = (gate.home / "sayso.toml").read_text()
    assert "# keep me" in config and 'os_user = "agent-scribe"' in config
    assert "Nothing to change" in sync(gate, "--apply")


def test_the_kernel_lets_only_a_holder_of_cap_commit_commit(gate):
    sync(gate, "--apply")
    with tempfile.TemporaryDirectory(dir="/srv") as repository:
        shutil.chown(repository, group="sayso-commit")
        Path(repository).chmod(0o2775)
        run("root", "git", "init", "--shared=0664", repository)

        def commit(user):
            for setting in (("safe.directory", repository), ("user.email", "a@example.org")):
                run(user, "git", "config", "--global", *setting)
            git = ["git", "-C", repository, "-c", "user.name=a"]
            return run(user, *git, "commit", "--allow-empty", "-m", "work", LC_ALL="C")

        assert "Permission denied" in commit("agent-idler").stderr
        assert commit("agent-scribe").returncode == 0
        drop(gate, 'roles = ["committer"]')
        sync(gate, "--apply")
        assert "Permission denied" in commit("agent-scribe").stderr


def test_the_commit_example_in_the_docs_works(gate):
    path = gate.home / "sayso.toml"
    path.write_text(path.read_text().replace("scribe", "builder"))
    sync(gate, "--apply")
    page = (Path(__file__).parents[2] / "docs/linux.md").read_text()
    lines = [line for line in page.splitlines() if line.startswith("sudo ") and " git " in line]
    done = run("root", "sh", "-ec", "\n".join(lines))
    assert "first" in done.stdout, done.stderr


def test_losing_the_membership_or_the_role_counts_on_the_next_call(gate):
    def ask(number):
        body = {"action": "commit", "params": {"n": number}, "reason": "test"}
        return gate.api("scribe", "POST", "/v1/requests", body)["status"]

    sync(gate, "--apply")
    assert ask(1) == "pending"
    accounts.run("gpasswd", "--delete", "agent-scribe", "sayso-commit")
    assert ask(2) == "denied"
    doctor = run("root", BIN / "saysod", "--home", gate.home, "doctor")
    assert "still to do: add agent-scribe to sayso-commit" in doctor.stdout
    sync(gate, "--apply")
    assert ask(3) == "pending"
    drop(gate, 'roles = ["committer"]')
    gate.saysod("reload")
    assert ask(4) == "denied"


def test_a_dropped_agent_keeps_its_files_and_its_processes_are_listed(gate):
    sync(gate, "--apply")
    with start("agent-scribe", "sh", "-c", "touch ~/work; echo up; exec cat") as process:
        process.stdout.readline()
        gate.configure("")
        said = sync(gate, "--apply")
    assert f"process {process.pid} of agent-scribe still has sayso-commit" in said
    assert Path("~agent-scribe/work").expanduser().exists()


def test_a_group_remade_by_someone_else_is_not_adopted(gate):
    sync(gate, "--apply")
    accounts.run("groupdel", "sayso-commit")
    accounts.run("groupadd", "sayso-commit")
    done = run("root", BIN / "saysod", "--home", gate.home, "permission", "sync", "--apply")
    assert done.returncode == 1 and "sayso did not create it" in done.stderr
