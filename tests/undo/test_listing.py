"""What a person is told about a start's changes."""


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
