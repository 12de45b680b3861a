"""`saysod changes` and `saysod undo`, after a real start."""

import pytest

from tests.support.process import eventually

pytestmark = pytest.mark.real

STATE = """
git for-each-ref; git symbolic-ref HEAD; git status --short; git stash list; git fsck --no-dangling
find . -path ./.git -prune -o -printf '%p %m\n' | sort; cat .env notes tax.py
"""
WORK = """
git commit -qam agent; git switch -qc fix; echo 'all:' >Makefile
rm notes tax.py; mkdir -p locked/in; chmod 0 locked
"""


def test_undo_takes_back_a_start_even_one_that_was_killed(person):
    person.sh("echo mine >notes; echo 'RATE = 21' >tax.py")
    before = person.sh(STATE)

    done = person.saysod("start", "sh", "-c", WORK)
    assert "added    Makefile" in done.stderr, done.stderr
    listed = person.saysod("changes").stdout
    assert "removed  notes" in listed and "added    git branch fix" in listed
    assert person.saysod("undo", "--yes").returncode == 0
    assert person.sh(STATE) == before

    start = person.spawn("start", "sh", "-c", f"{WORK} rm -rf .git/*; touch ready; sleep 600")
    eventually((person.project / "ready").exists)
    assert "still running" in person.saysod("undo", "--yes").stderr
    start.kill()
    start.wait()
    undone = person.saysod("undo", "--yes")
    assert undone.returncode == 0, undone.stderr
    person.inside("true")  # which must not bring the killed start's commit back
    assert person.sh(STATE) == before
