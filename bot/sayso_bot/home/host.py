"""Tells whether this is a trial install, in which an agent may share the gate's OS user."""

import os
import pwd
from functools import cache

TRIAL_NOTICE = (
    "This is a trial install: an agent with a shell as this OS user can reach the gate's files. "
    "To end that, put the agent in the sandbox, run saysod as a service user, or use two machines."
)


@cache
def runs_as_a_person() -> bool:
    """An account that someone can log in to is one in which an agent may be running."""
    try:
        shell = pwd.getpwuid(os.geteuid()).pw_shell
    except KeyError:
        return True
    return not shell.endswith(("/nologin", "/false"))
