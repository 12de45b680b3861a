"""What a person is told about a start's changes."""

from sayso_bot.sandbox.project import is_project


def test_changes_lists_files_and_history(repository):
    repository.start("""
        echo new > src/app.py; rm notes.txt; touch added; chmod 640 .env
        git commit -qam more; git branch fix; git tag -d v1
    """)
    repository.sh("touch mine")
    listed = repository.saysod("changes")
    for line in (
        "changed  src/app.py\n",
        "removed  notes.txt\n",
        "added    added\n",
        "changed  .env (mode 600 to 640)",
        "changed  git branch main (",
        "added    git branch fix (",
        "removed  git tag v1 (",
        "added    mine  [after the start ended]",
    ):
        assert line in listed
    assert "objects" not in listed


def test_a_branch_that_the_owner_moved_during_the_start_comes_first(repository):
    repository.start("touch new; git commit -qm mine; bring_back refs/heads/fix")
    first, *rest = repository.saysod("changes").splitlines()[1:]
    assert "branch main" in first and first.endswith("[you moved it too]")
    assert not any("you moved" in line for line in rest)


def test_a_new_repository_takes_one_line_and_is_not_said_to_run(project):
    assert "Read these" not in project.start("git init -q; git commit -q --allow-empty -m first")
    [line] = project.saysod("changes").splitlines()[1:]
    assert line.startswith("added    .git/ (")


def test_a_look_at_a_folder_does_not_mark_it_as_an_agents(project):
    for words in (["changes"], ["undo"], ["undo", "--list"]):
        assert "have not run" in project.saysod(*words, status=1)
    assert not is_project(project.path)


def test_a_start_that_changed_nothing_says_so(repository):
    assert "changed nothing" in repository.start("touch notes.txt")
    assert "No changes since the start of" in repository.saysod("changes")


def test_files_that_a_person_runs_later_are_listed_at_exit(project):
    running = ["Makefile", "web/package.json", ".github/workflows/ci.yml", ".envrc", "conftest.py"]
    running += ["vite.config.ts", "Dockerfile", "pyproject.toml", "deploy.sh", "build.rs"]
    quiet = ["README.md", "src/app.py", ".pytest_cache/v/lastfailed", "data.json"]
    printed = project.start(f"""
        for name in {" ".join(running + quiet)}; do mkdir -p $(dirname $name); echo x > $name; done
        touch tool web/{{1..30}}.txt; chmod +x tool; echo '#!/bin/sh' > script; ln -s /etc link
    """)
    listed = {line.split()[1] for line in printed.splitlines() if line.startswith("  added")}
    assert listed == {*running, "tool", "script", "link"}


def test_an_agents_file_names_stay_text(project):
    printed = project.start(r"""
        touch $'\e[2J\nUndone.\xff.sh' $'\xe2\x80\xaeevil.sh'; ln -s $'\e]0;title\a' link
    """)
    for text in (printed, project.saysod("changes"), project.undo()):
        assert "⟦U+001B⟧[2J⟦U+000A⟧Undone." in text
        assert text.replace("\n", "").isprintable()
