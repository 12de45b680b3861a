import os
import stat
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from sayso_bot.cli import main
from sayso_bot.sandbox.project import reflog_message
from sayso_bot.sandbox.snapshots.run import saved_run


class Project:
    """A work folder. A shell script stands in for the agent, with more reach than one has."""

    def __init__(self, path):
        self.path = path

    def sh(self, script):
        done = subprocess.run(["bash", "-ec", script], cwd=self.path, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode(errors="replace")

    def start(self, script=":"):
        """Returns all that the start would print. `bring_back REF` moves it as a sandbox's end."""
        move = f"git update-ref --create-reflog -m '{reflog_message(self.path)}' $1 HEAD"
        with saved_run(self.path) as run:
            self.sh(f"bring_back() {{ {move}; }}\n{script}")
            return "\n".join(run.not_covered + run.finish())

    def saysod(self, *words, status=0):
        command = [*words, "--workdir", str(self.path)]
        result = CliRunner().invoke(main, command, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    def undo(self, *words, status=0):
        return self.saysod("undo", "--yes", *words, status=status)

    def state(self):
        """Each name below the folder, with its mode and content."""
        found = {}
        for path in (self.path, *self.path.rglob("*")):
            mode = path.lstat().st_mode
            read = {stat.S_IFREG: Path.read_bytes, stat.S_IFLNK: Path.readlink}.get(
                stat.S_IFMT(mode)
            )
            found[str(path.relative_to(self.path))] = (mode, read and read(path))
        return found


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    (tmp_path / "gitconfig").write_text(
        "[user]\nname = Kim\nemail = kim@example.org\n[init]\ndefaultBranch = main\ntemplateDir =\n"
    )
    (tmp_path / "shop").mkdir()
    umask = os.umask(0o022)
    yield Project((tmp_path / "shop").resolve())
    os.umask(umask)


@pytest.fixture
def repository(project):
    project.sh("""
        git init -q; mkdir src; echo one > src/app.py; printf '.env\nnode_modules/\n' > .gitignore
        git add .; git commit -qm first; git tag v1; git branch old
        echo stashed > src/app.py; git stash -q
        echo staged > src/app.py; git add .; echo unstaged > src/app.py
        echo notes > notes.txt; echo KEY=hunter2 > .env; chmod 600 .env
    """)
    return project
