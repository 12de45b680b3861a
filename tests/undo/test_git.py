"""Undo puts git's history back, wherever it lies, and spares the owner's other worktrees."""

import pytest

from sayso_bot.sandbox.project import reflog_message
from tests.undo.conftest import Project

HISTORY = """
    git for-each-ref; git symbolic-ref HEAD; git ls-files -s; git stash list; git config -l --local
    git status --short; git log -p --all; git reflog; git fsck --no-dangling
"""
WRECK = """
    git add -A; git commit -qm wreck; git branch -qD old; git tag -d v1; git stash clear
    git switch -qc old/new; git config branch.old/new.remote origin
    git reflog expire --expire=now --all; git gc -q --prune=now
"""


@pytest.fixture
def linked(repository):
    repository.sh("git worktree add -q ../linked -b side")
    return Project(repository.path.with_name("linked"))


@pytest.mark.parametrize("damage", [WRECK, "find . -mindepth 1 -delete", "rm -r .git; git init -q"])
def test_a_repository_comes_back_byte_for_byte(repository, damage):
    before = repository.state()
    repository.start(damage)
    repository.undo()
    assert repository.state() == before


def test_a_repository_that_the_agent_made_goes(project):
    project.start("git init -q")
    project.undo()
    assert list(project.state()) == ["."]


@pytest.mark.parametrize(
    "damage",
    [
        """git add -A; git commit -qm wreck; git branch -qD old; git tag -d v1; git stash clear
        bring_back refs/heads/old/new; git switch -q old/new
        git config branch.old/new.remote origin; git gc -q --prune=now""",
        "git commit -qm more; bring_back refs/heads/old; find . -mindepth 1 -delete",
    ],
)
def test_a_worktrees_history_comes_back(linked, damage):
    linked.sh("echo staged > new; git add new")
    before = linked.sh(HISTORY)
    linked.start(damage)
    linked.undo()
    assert "nothing to put back" in linked.undo()
    assert linked.sh(HISTORY) == before


@pytest.mark.real
def test_other_worktrees_work_again_after_all_was_deleted(repository, linked):
    before = linked.sh(HISTORY), repository.sh(HISTORY)
    repository.start("find . -mindepth 1 -delete")
    repository.undo()
    assert (linked.sh(HISTORY), repository.sh(HISTORY)) == before


@pytest.mark.parametrize("tidy", [":", "git gc -q"])
@pytest.mark.parametrize("agent_has_main", [True, False])
@pytest.mark.real
def test_the_owners_work_in_another_worktree_stays(repository, linked, agent_has_main, tidy):
    agent, owner = (repository, linked) if agent_has_main else (linked, repository)
    tip = agent.sh("git rev-parse HEAD")
    agent.start(f"""
        git commit -q --allow-empty -m agent; bring_back refs/heads/agents
        git config branch.agents.remote a; git tag during; git config remote.up.url mine
        cd {owner.path}; git commit -q --allow-empty -m mine
        git switch -qc topic/one; git commit -q --allow-empty -m one; git switch -qc two
        git config branch.two.remote origin; echo s > s; git add s; git stash -q
        echo staged > new; git add new; git worktree add -q ../third; {tidy}
    """)
    owner.sh("git tag later")
    theirs = """
        git log HEAD topic/one during later third; git config remote.up.url
        git status -sb; git stash list; git reflog
        git config branch.two.remote; git -C ../third status; git fsck --no-dangling
    """
    before = owner.sh(theirs)
    assert "git branch two stays" in agent.undo()
    assert owner.sh(theirs) == before
    assert agent.sh("git rev-parse HEAD; git branch -l agents") == tip
    assert "agents" not in agent.sh("git config -l --local")
    assert "nothing to put back" in agent.undo()


def test_a_stash_made_in_a_detached_worktree_elsewhere_stays(repository):
    repository.sh("git worktree add -q --detach ../other")
    repository.start("echo x >new; cd ../other; echo precious >src/app.py; git stash -q")
    repository.undo()
    assert "(no branch)" in repository.sh("git stash list")


def test_what_an_agent_in_another_worktree_brought_back_stays(repository, linked):
    move = f"git update-ref --create-reflog -m '{reflog_message(linked.path)}'"
    repository.start(f"""
        git commit -qm agent; git branch -qD old; bring_back refs/heads/ours
        for name in side theirs; do {move} refs/heads/$name HEAD; done
        git stash store -m 'WIP on side: theirs' $(git stash create)
    """)
    theirs = "git rev-parse side theirs stash"
    before = linked.sh(theirs)
    repository.undo()
    assert linked.sh(theirs) == before
    assert linked.sh("git branch -l old ours --format='%(refname:short)'") == "old\n"


@pytest.mark.real
def test_each_checkout_in_a_folder_of_several_comes_back(repository):
    repository.sh("git worktree add -q ../all/linked; git clone -q . ../all/clone")
    folder = Project(repository.path.with_name("all"))
    each = "for name in linked clone; do (cd $name; %s); done"
    before = folder.sh(each % HISTORY)
    folder.start(each % "git commit -q --allow-empty -m agent" + "; rm -rf linked clone")
    folder.undo()
    assert folder.sh(each % HISTORY) == before


def test_undo_in_a_subfolder_leaves_the_owners_commits(repository):
    source = Project(repository.path / "src")
    source.start("rm app.py; git commit -qm mine")
    source.undo()
    assert source.sh("cat app.py; git log -1 --format=%s") == "unstaged\nmine\n"


def test_a_worktree_that_the_owner_removed_stays_removed(repository, linked):
    repository.start("touch new")
    repository.sh("git worktree remove ../linked")
    repository.undo()
    assert "linked" not in repository.sh("git worktree list")


def test_a_git_file_that_points_at_another_repository_is_not_believed(repository, tmp_path):
    (tmp_path / "other").mkdir()
    other = Project(tmp_path / "other")
    other.sh(f"echo gitdir: {repository.path}/.git > .git")
    other.start(f"touch new; git -C {repository.path} branch mine")
    other.undo()
    assert "mine" in repository.sh("git branch")
