"""Runs commands as real users, and puts the throwaway machine back afterwards."""

import pwd
from contextlib import contextmanager

from sayso_adapters.linux import accounts
from tests.support.process import BIN, Process, clean_env


def start(user, *argv, **env):
    entry = pwd.getpwnam(user)
    become = ["setpriv", f"--reuid={user}", f"--regid={entry.pw_gid}", "--init-groups"]
    env = clean_env(**{"HOME": entry.pw_dir, "SUDO_USER": None} | env)
    return Process([*become, *argv], env=env, cwd="/")


def run(user, *argv, **env):
    return start(user, *argv, **env).finish()


def saysod(*args, programs=BIN, **env):
    done = run("root", programs / "saysod", *args, **env)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@contextmanager
def accounts_restored():
    before = accounts.existing()
    try:
        yield
    finally:
        for user in accounts.existing().users.keys() - before.users:
            accounts.run("userdel", "--force", "--remove", user)
        for group in accounts.existing().groups.keys() - before.groups:
            accounts.run("groupdel", group)
        accounts.RECORD.unlink(missing_ok=True)
