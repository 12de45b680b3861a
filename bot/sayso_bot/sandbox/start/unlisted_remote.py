"""Finds, at a project's first start, a remote that is not yet a site."""

import re
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from sayso_bot.sandbox.project import is_project
from sayso_bot.sandbox.workspace import git_config, locating
from sayso_bot.sandbox.workspace.git import Git
from sayso_gate.site import host_and_port, parse_host

_HOST = r"[a-z0-9][a-z0-9.-]*"
_REMOTE = re.compile(
    rf"https://(?:[^/]*@)?({_HOST}(?::\d+)?)/|ssh://git@({_HOST})(?::\d+)?/|git@({_HOST}):"
)


def unlisted_remote(listed: Container[str], workdir: Path) -> str | None:
    """Its host. Once an agent has run in the folder, its config is no source of addresses."""
    if any(map(is_project, (workdir, *workdir.parents))):
        return None
    with suppress(OSError, ValueError):
        checkout = locating.checkout_at(workdir, workdir)
        url = checkout and git_config.remote_url(git_config.read(Git(checkout.git_dir)))
        if found := _REMOTE.match((url or "").lower()):
            host = found[found.lastindex or 0]
            return None if host_and_port(*parse_host(host)) in listed else host
    return None
