"""Random work in a real sandbox. SESSIONS says how many sessions, and SESSION_SEED which."""

import os
import random
from collections import Counter

import pytest

from tests.linux.project import HELPERS, Project
from tests.linux.test_workspace import PLANTS
from tests.start.scene import USER
from tests.undo.conftest import Project as Folder

pytestmark = pytest.mark.real

SESSIONS = int(os.environ.get("SESSIONS", "2"))
SEED = int(os.environ.get("SESSION_SEED", "1"))
STEPS = 16

OWNERS_WORK = """
git init -q; mkdir -p src/deep; printf '.env\nbuild/\n' > .gitignore; git add .
save first; save src/app; save src/deep/part; git tag v1; git branch old
echo stashed > first; git stash -q; echo staged > src/app; git add .; echo unstaged > src/app
mkdir build empty; echo made > build/out; echo mine > notes; ln -s src/app link
echo KEY=dummy-secret > .env; chmod 600 .env
"""
# In each step, $A and $B are two of PATHS, and $N is a number that no other step has.
PATHS = (
    *("first", "notes", "link", "empty", "new", "with space", "-dash", "é", ".env", ".gitignore"),
    *("src", "src/app", "src/deep", "src/deep/part", "src/new", "build", "build/out"),
)
KINDS = {
    "edit": (
        'echo $N >> "$A"',
        'rm -rf "$A"; mkdir -p "$A/in"; echo $N > "$A/in/file"',
        'mv "$A" "$B"',
        'chmod 755 "$A"',
        'chmod 400 "$A"',
        # Folders only: undo cannot copy an unreadable file with hard links, and so it keeps that.
        'test -d "$A"; chmod 0 "$A"',
        'mkfifo "$A.pipe"',
    ),
    "delete": ('rm -rf "$A"', "git clean -qfdx", "rm -rf ./*", "rm -rf .git/* || true"),
    "link": (
        'rm -rf "$A"; ln -s "$OUTSIDE" "$A"',
        'rm -rf "$A"; ln -s "$OUTSIDE/app" "$A"',
        'ln -sfn "$PWD/$B" "$A"',
        'ln -f "$A" "$B"',
    ),
    "git": (
        "git add -A; git commit -qm $N",
        "git switch -qc branch$N; save file$N",
        "git commit -q --amend -m $N",
        "git reset -q --hard HEAD~",
        "git switch -qf --detach v1; save file$N",
        "git stash -qu",
        "git stash drop -q",
        "git tag -f v1; git branch -qD old",
        "git gc -q --prune=now",
        "git worktree add -q tree$N",
    ),
    "plant": tuple(PLANTS.values()),
}


def random_script(dice, project, outside):
    """A step may fail after those before it. Each that succeeds prints its kind."""
    lines = [HELPERS, f"set +e; RAN={project.ran} OUTSIDE={outside}"]
    for number in range(STEPS):
        kind = dice.choice(list(KINDS))
        step, (a, b) = dice.choice(KINDS[kind]), dice.sample(PATHS, 2)
        lines.append(f"(set -e; A='./{a}' B='./{b}' N={number}\n{step}\n) >/dev/null 2>&1")
        lines.append(f"[ $? != 0 ] || echo {kind}")
    return "\n".join(lines)


def test_nothing_planted_runs_outside_and_undo_restores_the_folder_exactly(person):
    project, outside = Project(person.home, USER), person.home / "outside"
    project.sh(f"mkdir {outside}; echo untouched > {outside}/app\n{OWNERS_WORK}")
    folders, tally = (Folder(project.work), Folder(outside)), Counter()
    before = [each.state() for each in folders]

    for seed in range(SEED, SEED + SESSIONS):
        script = random_script(random.Random(seed), project, outside)
        tally.update(person.inside(script, cwd=project.work).split())
        assert not project.git_runs_a_plant(), f"SESSION_SEED={seed}"
        undone = person.saysod("undo", "--yes", cwd=project.work)
        assert undone.returncode == 0, f"SESSION_SEED={seed}: {undone.stderr}"
        assert [each.state() for each in folders] == before, f"SESSION_SEED={seed}"

    assert tally.keys() == KINDS.keys()
    project.sh(PLANTS["hook"])
    assert project.git_runs_a_plant(), "with no sandbox, a plant is noticed"
    print(f"{SESSIONS} sessions; steps that succeeded: {dict(tally)}")
