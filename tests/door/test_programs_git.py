"""Unmodified git and gh in a sandbox, against git's own HTTP backend."""

import json
import shutil

import pytest
import trustme

from tests.door.forge import git_backend, github_graphql, serving
from tests.door.gate import MUCH_POLLING, TOKEN, DoorGate, site
from tests.door.origin import Origin
from tests.door.pushing import shell

pytestmark = pytest.mark.real

URL = "https://git.test/acme/shop.git"
PRELUDE = """set -e
git config --global user.name Kim; git config --global user.email kim@example.org
c() { echo "$1" >>tax.py; git add -A; git commit -qm "$1"; }
"""
CLONE = f"{PRELUDE} git clone -q {URL}; cd shop;"


@pytest.fixture(scope="module")
def forge():
    ca = trustme.CA()
    with Origin(ca, "git.test", address=("127.0.0.3", 443)) as origin:
        origin.ca = ca
        yield origin


@pytest.fixture(scope="module")
def running(tmp_path_factory, forge):
    config = site(
        "forge",
        "git.test",
        token="env:SITE_TOKEN",
        env="GH_ENTERPRISE_TOKEN",
        graphql="/api/graphql",
    )
    with DoorGate(tmp_path_factory.mktemp("gate"), config + MUCH_POLLING, forge.ca) as gate:
        yield gate


@pytest.fixture
def gate(running):
    shutil.rmtree(running.work)
    running.work.mkdir()
    return running


@pytest.fixture(autouse=True)
def remote(tmp_path, forge):
    """Runs git in the remote repository."""
    shell(
        tmp_path,
        "git init -qb main seed; cd seed; seq 500 >tax.py; c Start; git branch old;"
        "git clone -q --bare . ../acme/shop.git",
    )
    forge.arrivals.clear()
    forge.routes = {
        "/acme/": git_backend(tmp_path, TOKEN),
        "/api/graphql": github_graphql,
        "/api/v3/user": serving({"login": "kim"}),
    }
    return lambda line: shell(tmp_path / "acme/shop.git", f"git {line}").stdout.strip()


def succeeds(program):
    done = program.finish()
    assert done.returncode == 0, done.stderr
    return done.stdout


def pushes(forge):
    return [each for each in forge.arrivals if each.target.endswith("/git-receive-pack")]


def test_clone_and_fetch_cost_no_card(gate):
    # Many commits of its own make git compress what it says in a fetch.
    script = f"""{PRELUDE}
        git clone -q --depth 1 {URL}; cd shop; git fetch -q --unshallow
        git -c protocol.version=0 clone -q {URL} ../older
        git init -q ../other; cd ../other; for n in $(seq 40); do c $n; done
        git fetch -q {URL} main; git log --format=%s FETCH_HEAD"""
    assert succeeds(gate.sandbox(script)) == "Start\n"
    assert gate.pending() == []


def test_a_push_waits_for_a_yes_and_then_delivers_what_its_card_showed(gate, forge, remote):
    git = gate.sandbox(f"{CLONE} git switch -qc fix-tax; c One; c Two; c Three; git push origin @")
    request = gate.card()
    card, [ref] = request["card"], request["params"]["refs"]
    assert (request["action"], request["params"]["repository"]) == ("git.push", "acme/shop")
    assert card["headline"].endswith("push: 3 commits to acme/shop, fix-tax")
    assert card["warnings"] == []
    assert pushes(forge) == []

    gate.decide(request["id"])
    succeeds(git)
    arrived = remote("log --format='%h %s' --abbrev=8 main..fix-tax").splitlines()
    assert len(arrived) == 3 and all(commit in card["text"] for commit in arrived)
    assert remote("rev-parse fix-tax") == ref["new"]
    assert len(pushes(forge)) == 1


def test_after_a_no_git_prints_the_note_and_nothing_has_left(gate, forge):
    git = gate.sandbox(f"{CLONE} c Denied; git push || git push")
    gate.decide(gate.card()["id"], "deny", note="Open a pull request instead.")
    done = git.finish()
    assert done.returncode == 1
    assert done.stderr.count("Open a pull request instead.") == 2
    assert pushes(forge) == []


@pytest.mark.parametrize(
    ("script", "headline", "warning"),
    [
        ("git push origin :old", "delete old from acme/shop", "Deletes 1 ref"),
        ("git commit --amend -m Other; git push -f", "1 commit to acme/shop, main", "forced push"),
        ("echo >.gitlab-ci.yml; c CI; git push", "1 commit to acme/shop, main", "CI files"),
    ],
    ids=["delete", "force", "ci"],
)
def test_a_dangerous_push_is_warned_of(gate, remote, script, headline, warning):
    git = gate.sandbox(f"{CLONE} {script}")
    request = gate.card()
    [said], [ref] = request["card"]["warnings"], request["params"]["refs"]
    assert warning in said and request["card"]["headline"].endswith(headline)
    gate.decide(request["id"])
    succeeds(git)
    now = remote(f"for-each-ref --format='%(objectname)' {ref['name']}")
    assert now == ("" if ref["deleted"] else ref["new"])


def test_fifty_megabytes_go_to_an_ssh_remote_with_the_sites_token(gate, forge, remote):
    git = gate.sandbox(
        f"{PRELUDE} git clone -q git@git.test:acme/shop.git; cd shop;"
        "head -c 50000000 /dev/urandom >big; c Big; git push"
    )
    gate.decide(gate.card()["id"])
    succeeds(git)
    assert remote("cat-file -s main:big") == "50000000"
    assert len(pushes(forge)) == 1


def test_gh_reads_with_no_card_and_asks_to_create_a_pull_request(gate, forge):
    gh = gate.sandbox(
        "set -e; export GH_HOST=git.test; gh api user -q .login; gh pr list -R acme/shop;"
        "gh pr create -R acme/shop --head old --base main --title 'Fix the tax' --body Please"
    )
    request = gate.card()
    assert request["action"] == "net.write"
    assert "createPullRequest" in request["card"]["text"]
    assert "Fix the tax" in request["card"]["text"]
    assert not any(b"mutation" in each.body for each in forge.arrivals)

    gate.decide(request["id"])
    said = succeeds(gh)
    assert said.startswith("kim\n") and "An open one" in said and "/pull/2" in said
    assert json.loads(forge.arrivals[-1].body) == request["params"]["body"]
    assert {each.headers["authorization"] for each in forge.arrivals} == {f"Bearer {TOKEN}"}


def test_one_offer_covers_later_commits_but_no_removal_of_a_ci_file(gate, remote):
    git = gate.sandbox(
        f"""{CLONE} git switch -qc fix-tax; mkdir .github; echo on >.github/ci.yml; c CI
        git push origin @; c One; git push origin @; c Two; git push origin @
        git rm -rq .github; c Three; ! git push origin @"""
    )
    with_ci = gate.card()
    assert with_ci["offers"] == []
    gate.decide(with_ci["id"])
    gate.decide(gate.card()["id"], offer="branch")
    gate.decide(gate.card()["id"], "deny")
    succeeds(git)
    assert remote("log --format=%s main..fix-tax").split() == ["Two", "One", "CI"]
