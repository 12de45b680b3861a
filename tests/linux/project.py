"""A work folder with its owner, who runs real git outside and a script in a real sandbox."""

import asyncio
import multiprocessing
import os
import pwd
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from sayso_adapters.linux import mounts, private_files
from sayso_adapters.linux.sandbox import SYSTEM_PATH, Plan, Sandbox
from sayso_bot.sandbox.workspace.guard import guarding

IDENTITY = "[user]\nname = Kim Owner\nemail = kim@example.org\n[init]\ndefaultBranch = main\n"
# `save NAME` commits a new file. `plant PATH` writes a program that tells when it has run outside.
HELPERS = """set -e
save() { echo "$1" > "$1"; git add "$1"; git commit -qm "$1"; }
fails() { if "$@" >/dev/null 2>&1; then echo "succeeded: $*"; exit 1; fi; }
plant() {
    mkdir -p "$(dirname "$1")"; printf '#!/bin/sh\\ntouch %s\\n' "$RAN" > "$1"; chmod +x "$1"
}
"""


@cache
def private_in_system():
    """The system's folders are walked once, and not for each of many sandboxes."""
    with private_files.searching(mounts.system_folders(), None) as found:
        return found()


@dataclass
class Ran:
    out: str
    notes: str
    closing: str


class Project:
    def __init__(self, top, user):
        self.user, self.top = pwd.getpwnam(user), top
        self.home, self.work, self.ran = top / "person", top / "work", top / "ran"
        self.env = {"HOME": str(self.home), "PATH": SYSTEM_PATH, "RAN": str(self.ran)}
        os.chown(top, self.user.pw_uid, self.user.pw_gid)
        self.sh(f"mkdir -p work person; printf '{IDENTITY}' > person/.gitconfig", cwd=top)

    def sh(self, script, cwd=None):
        """What the owner does."""
        done = subprocess.run(
            ["sh", "-c", HELPERS + script],
            cwd=cwd or self.work,
            env=self.env,
            user=self.user.pw_uid,
            group=self.user.pw_gid,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def agent(self, script, meanwhile="", workdir=None, as_root=False, **options):
        """Runs the script confined, and then `meanwhile` as the owner before the guard ends.

        With `lingers`, only its first line is awaited. With `is_lost`, the loss of a guard is.
        """
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            work = workdir or self.work
            return pool.submit(self._agent, script, meanwhile, work, as_root, options).result()

    def _agent(self, script, meanwhile, workdir, as_root, options):
        os.environ.clear()
        os.environ.update(self.env)
        if as_root:
            os.environ["HOME"] = str(self.top / "root")
        else:
            os.setgroups([])
            os.setgid(self.user.pw_gid)
            os.setuid(self.user.pw_uid)
        lingers, is_lost = options.pop("lingers", False), options.pop("is_lost", False)
        environment = self.env | {"HOME": "/tmp"}
        plan = Plan(workdir, {}, {}, [], environment, False, None, Path(sys.executable))
        with guarding(plan, **options) as guard:
            command = ["sh", "-c", f"exec >&2\n{HELPERS}{script}"]
            process = Sandbox(guard.plan, private_in_system()).start(
                command, (None, None, subprocess.PIPE)
            )
            said = process.stderr.readline() if lingers else process.communicate()[1]
            out = said.decode(errors="replace").strip()
            self.sh(meanwhile)
            if is_lost:
                asyncio.run(asyncio.wait_for(guard.lost(), 30))
        assert process.wait(30) == (137 if lingers else 0), out
        return Ran(out, "\n".join(guard.notes), "\n".join(guard.closing))

    def git_runs_a_plant(self):
        """The owner's usual commands, in every folder."""
        self.sh(
            """find . -name .git -prune -o -print | while read -r each; do (
                cd "$each" 2>/dev/null || exit 0
                git status; git diff; git st; git rebase --continue; git commit --allow-empty -m x
            ) >/dev/null 2>&1 </dev/null || true; done"""
        )
        return self.ran.exists()
