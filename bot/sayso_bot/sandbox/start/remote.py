"""Offers, at a project's first start, to make its remote a site."""

import os
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from sayso_adapters.config_file import editing, load
from sayso_adapters.terminal import confirm, say
from sayso_bot.home import reloading
from sayso_bot.home.opening import OpenHome
from sayso_bot.home.vault import Vault
from sayso_bot.sandbox.project import is_project
from sayso_config.editing import table
from sayso_gate.link.consent import give
from sayso_gate.records import Consent
from sayso_gate.site import SITE_PREFIX

_GITHUB = {"hosts": ["github.com", "api.github.com"], "graphql": "/graphql"}
_PATIENCE = 60  # a keyring may ask to be unlocked


async def offer_site(opened: OpenHome, agent: str, host: str, workdir: Path) -> None:
    say(
        f"This project's remote is on {host}. As a site, it gets your token, which stays outside "
        f"the sandbox. `{agent}` can then read all that you can there, and asks before it writes."
    )
    if not confirm(f"Make {host} a site?"):
        say(f"The agent has no token for {host}. You can add a site in {opened.home.config_file}.")
        return
    name = re.sub(r"\W", "-", host)
    settings: dict[str, object] = {"hosts": [host], "agents": [agent]}
    settings |= _GITHUB if host == "github.com" else {}
    if token := _token_for(host, workdir):
        await Vault(opened.gate, opened.home).set(f"site-{name}"[:64], token)
        settings["token"] = "secret:" + f"site-{name}"[:64]
        settings |= {"env": "GH_TOKEN"} if host == "github.com" else {}
    else:
        say(f"Neither gh nor git has a token for {host}, so the site has none.")
    with editing(opened.home.config_file) as document:
        sites = table(document, "sites")
        while name in sites:
            name += "-2"
        sites[name] = settings
    site = load(opened.home.config_file).needing_consent[SITE_PREFIX + name]
    await opened.gate.run(give, [Consent(SITE_PREFIX + name, site.hash, site.definition)])
    reloading.request(opened.home)


def _token_for(host: str, workdir: Path) -> str | None:
    if token := _output(workdir, ["gh", "auth", "token", "--hostname", host]).strip():
        return token
    said = _output(workdir, ["git", "credential", "fill"], f"protocol=https\nhost={host}\n\n")
    found = re.search(r"^password=(.+)$", said, re.MULTILINE)
    return found[1] if found else None


def _output(workdir: Path, command: list[str], stdin: str = "") -> str:
    """Runs in no repository, and finds no program where an agent could have put one."""
    folders = [Path(each) for each in os.environ.get("PATH", "").split(":")]
    path = ":".join(str(each) for each in folders if _is_the_users(each, workdir))
    if not shutil.which(command[0], path=path):
        return ""
    quiet = {
        "PATH": path,
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_ASKPASS": "",
        "GCM_INTERACTIVE": "never",
    }
    with suppress(subprocess.SubprocessError):
        return subprocess.run(
            command,
            input=stdin,
            env=os.environ | quiet,
            cwd="/",
            capture_output=True,
            text=True,
            timeout=_PATIENCE,
            check=True,
        ).stdout
    return ""


def _is_the_users(folder: Path, workdir: Path) -> bool:
    steps = [step.resolve() for step in (folder, *folder.parents)]
    return folder.is_absolute() and not any(step == workdir or is_project(step) for step in steps)
