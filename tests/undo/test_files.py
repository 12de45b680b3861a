"""Undo puts files back, and loses nothing while it does."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from sayso_adapters.linux.sandbox import SandboxError
from sayso_bot.sandbox.project import state_folder
from sayso_bot.sandbox.snapshots import scanning, store
from sayso_bot.sandbox.snapshots.run import saved_run
from sayso_bot.sandbox.snapshots.undoing import Undo
from tests.support.process import BIN
from tests.undo.conftest import Project

ODD = r"""
    mkdir -p empty lib/deep; echo a > lib/deep/a; echo b > lib/b; echo tool > tool; chmod 751 tool
    ln -s lib/b link; ln -s /nowhere dangling; mkfifo pipe; : > nothing; ln lib/b twin
    echo x > $'two\nlines'; echo y > $'\xff\xfe'; chmod 750 lib
"""


def way_back(printed):
    return re.search(r"--to (\d+)", printed)[1]


@pytest.mark.parametrize(
    "damage",
    [
        "find . -mindepth 1 -delete",
        "rm tool; mkdir -p tool/in; echo z > tool/in/z; rm -r lib; echo file > lib",
        "rm tool link; ln -s lib tool; echo file > link; rmdir empty; ln -s lib empty",
        "chmod 644 tool; chmod 700 lib .; ln -sfn tool link; mv lib/deep moved; mkdir new",
        "cp -p tool ../was; echo evil > tool; touch -r ../was tool",
    ],
)
def test_undo_puts_all_back_and_can_itself_be_taken_back(project, damage):
    project.sh(ODD)
    before = project.state()
    project.start(damage)
    after = project.state()
    printed = project.undo()
    assert project.state() == before != after
    assert "nothing to put back" in project.undo()
    project.undo("--to", way_back(printed))
    assert project.state() == after


def test_a_change_that_keeps_size_and_time_is_seen_in_a_file_long_at_rest(project, monkeypatch):
    monkeypatch.setattr(scanning.time, "time_ns", lambda: 2**62)
    project.sh("echo good > file")
    project.start()
    project.start("cp -p file ../was; echo evil > file; touch -r ../was file")
    assert "changed  file" in project.saysod("changes")


def test_the_folder_itself_comes_back(project):
    project.sh(ODD)
    before = project.state()
    project.start()
    shutil.rmtree(project.path)
    project.undo()
    assert project.state() == before


def test_nothing_outside_is_touched_or_copied_through_a_link(project, tmp_path):
    outside = Project(tmp_path / "outside")
    project.sh("mkdir lib ../outside; echo ours | tee lib/a soft hard same ../outside/same")
    outside.sh("echo private-words | tee a b; echo theirs > c; chmod 600 same")
    before, theirs = project.state(), outside.state()
    project.start("""
        rm -r lib soft hard same; ln -s ../outside lib; ln -s ../outside/b soft
        ln -s ../outside new; ln ../outside/c hard; ln ../outside/same same
    """)
    project.undo()
    assert (project.state(), outside.state()) == (before, theirs)
    assert b"private-words" not in (state_folder(project.path) / "snapshots.db").read_bytes()


def test_what_changes_after_it_was_saved_is_not_replaced(project, tmp_path):
    project.sh("mkdir lib ../outside; echo old | tee a lib/b gone")
    project.start("echo new | tee a lib/b added; rm gone")
    with store.open_store(project.path) as snapshots:
        undo = Undo(snapshots, project.path)
        replaced = undo.save()
        project.sh("echo mine | tee a added gone; rm -r lib; ln -s ../outside lib")
        assert len(undo.put_back(replaced).failed) == 4
    assert project.sh("cat a added gone; ls ../outside") == "mine\n" * 3


@pytest.mark.real
def test_an_ordinary_user_gets_past_what_the_agent_locked(project):
    # Without these capabilities, root is held to modes like anyone else.
    plain = ["setpriv", "--bounding-set=-all"] if os.getuid() == 0 else []
    project.sh("mkdir -p lib/in fixed; echo old | tee lib/in/a fixed/b c; chmod 555 fixed")
    before = project.state()
    project.start("""
        chmod 755 fixed; echo new | tee lib/in/a fixed/b c; chmod 555 fixed
        mkdir -p new/in; echo x > new/in/x; chmod 0 c new/in/x new/in new lib/in lib
    """)
    subprocess.run([*plain, BIN / "saysod", "undo", "--yes"], cwd=project.path, check=True)
    assert project.state() == before


def test_undo_asks_first(project):
    project.start("echo new > file")
    assert "add --yes" in project.saysod("undo", status=1)
    assert "file" in project.state()


def test_a_folder_with_no_start_or_no_such_snapshot_says_so(project):
    assert "have not run `saysod start`" in project.saysod("changes", status=1)
    project.start()
    assert "undo --list" in project.undo("--to", "7", status=1)


@pytest.mark.parametrize("running", [".", "sub", ".."])
def test_undo_waits_for_any_start_that_shares_its_files(project, running):
    project.sh("mkdir -p work/sub")
    work = Project(project.path / "work")
    work.start("echo new > file")
    with saved_run((work.path / running).resolve()):
        assert "still running" in work.undo(status=1)
    assert "file" in work.state()


def test_a_second_start_in_the_same_folder_is_refused(project):
    with saved_run(project.path), pytest.raises(SandboxError, match="still running"):
        project.start()


@pytest.mark.real
def test_undo_works_after_a_start_was_killed(repository):
    before = repository.state()
    script = """
import os, pathlib
from sayso_bot.sandbox.snapshots.run import saved_run
with saved_run(pathlib.Path.cwd()):
    os.system("find . -mindepth 1 -delete")
    os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=repository.path).returncode == -9
    repository.undo()
    assert repository.state() == before


@pytest.mark.parametrize("steps", [0, 3])
def test_an_interrupted_undo_is_finished_by_the_next(project, monkeypatch, steps):
    project.sh(ODD)
    before = project.state()
    project.start("rm -r lib link; echo new | tee tool added nothing")
    after, rename, allowed = project.state(), os.rename, [None] * steps

    def interrupt(*args, **options):
        if not allowed:
            raise KeyboardInterrupt
        allowed.pop()
        rename(*args, **options)

    with monkeypatch.context() as patch:
        patch.setattr(os, "rename", interrupt)
        assert "again to finish" in project.undo(status=1)
    printed = project.undo()
    assert project.state() == before
    project.undo("--to", way_back(printed))
    assert project.state() == after


def test_old_snapshots_go_with_all_that_only_they_held(project, monkeypatch):
    monkeypatch.setattr(store, "KEPT", 3)
    file = state_folder(project.path) / "snapshots.db"
    project.sh("head -c 2000000 /dev/urandom > large; echo same | tee twin kept; echo 0 > count")
    project.start("rm large twin; echo 1 > count")
    for count in (2, 0, 3, 4):
        project.start(f"echo {count} > count")
    assert file.stat().st_size < 500_000
    assert len(project.saysod("undo", "--list").splitlines()) == 3
    project.sh("rm kept")
    project.undo("--to", "4")
    assert project.sh("cat count kept") == "0\nsame\n"


def test_copies_are_private(repository):
    repository.start()
    folder = state_folder(repository.path)
    assert [path.stat().st_mode & 0o077 for path in (folder, *folder.glob("snap*"))] == [0, 0]


def test_a_damaged_copy_replaces_nothing(project):
    project.sh("echo old > file")
    project.start("echo new > file")
    with closing(sqlite3.connect(state_folder(project.path) / "snapshots.db")) as db, db:
        db.execute("UPDATE pieces SET data = x'00' WHERE data = ?", [b"old\n"])
    assert "file: Its saved copy is damaged" in project.undo(status=1)
    assert project.sh("cat file; ls -A") == "new\nfile\n"
