"""What is too large to save is named, and never deleted."""

import pytest

from sayso_bot.sandbox.snapshots import scanning

MANY = "mkdir -p node_modules/a; touch node_modules/a/{1..1001}"


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(scanning, "FILE_SIZE", 1000)
    monkeypatch.setattr(scanning, "TOTAL_SIZE", 2000)


def test_a_large_ignored_folder_is_named_and_left_alone(repository):
    repository.sh(MANY)
    printed = repository.start("echo new > node_modules/a/1; rm .gitignore")
    assert "Undo does not cover node_modules/ (large and ignored by git)" in printed
    repository.undo()
    assert repository.sh("cat node_modules/a/1") == "new\n"


@pytest.mark.real
def test_its_loss_is_reported_and_it_is_not_deleted_under_another_name(repository):
    repository.sh(MANY)
    assert "node_modules/ was removed, and has no copy" in repository.start("mv node_modules b")
    assert "b/ is new, and stays" in repository.undo()
    assert (repository.path / "b/a/1001").exists()


@pytest.mark.parametrize("version", [2, 4])
def test_what_is_tracked_is_saved_whatever_the_ignore_rules_say(repository, monkeypatch, version):
    monkeypatch.setattr(scanning, "IGNORED_FOLDER_ENTRIES", 3)
    monkeypatch.setattr(scanning, "IGNORED_FILE_SIZE", 3)
    repository.sh(f"""
        mkdir out; touch {{src,out}}/{{1..5}}; echo large > kept; git add kept
        echo '*' > .gitignore; git update-index --index-version {version}
    """)
    assert "out/" in repository.start("rm -r src kept")
    repository.undo()
    assert repository.sh("cat src/app.py kept") == "unstaged\nlarge\n"


@pytest.mark.real
def test_the_agents_own_ignore_rules_hide_nothing(repository):
    before = repository.state()
    printed = repository.start(f"echo '*' > .gitignore; {MANY}")
    assert "changed 1,002 files" in printed
    assert "added    node_modules/ (1,001 files)" in repository.saysod("changes")
    repository.undo()
    assert repository.state() == before


@pytest.mark.parametrize(
    "rules", ["mkfifo .gitignore", "ln -s /dev/zero .gitignore", f"echo '{'*a' * 30}b' >.gitignore"]
)
def test_no_ignore_file_can_hold_up_a_start(project, monkeypatch, rules):
    monkeypatch.setattr(scanning, "IGNORED_FILE_SIZE", 3)
    project.sh(f"{rules}; echo large > {'a' * 200}")
    assert "Undo covers all" in project.start()


def test_the_largest_files_are_left_out_first(project, small_limits):
    project.sh("for size in 10 900 901 902 1001; do truncate -s $size f$size; done")
    assert "does not cover f1001, f902 (too large)" in project.start("echo more >> f1001")
    assert "f1001 was changed, and has no copy" in project.saysod("changes")


def test_what_cannot_be_saved_is_kept_even_if_it_is_in_the_way(project, small_limits):
    project.sh("echo old | tee a b")
    project.start("rm b; mkdir b new; truncate -s 5000 a b/in new/in; touch new/small")
    printed = project.undo()
    assert "a has no copy, so it is now a.kept-" in printed
    assert "new/in is new, and stays" in printed
    assert (
        project.sh("cat a b; ls new; cat *.kept-*/in a.kept-* | wc -c") == "old\nold\nin\n10000\n"
    )


def test_endless_nesting_does_not_stop_an_undo(project):
    project.sh("echo old > file")
    project.start(f"rm file; mkdir -p {'d/' * 300}")
    assert "nested too deep" in project.undo()
    assert project.sh("cat file") == "old\n"
