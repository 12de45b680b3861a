"""`sayso hook install`. The hook itself is dispatched in __main__, before click is imported."""

import difflib
import hashlib
import json
import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import click

from sayso import profile
from sayso.cli.console import Console
from sayso.cli.options import common, duration
from sayso.errors import Invalid, Json
from sayso.hook import settings, starter
from sayso.hook.asking import connect
from sayso.hook.hosts import HOSTS, Host

TESTS_WARNING = (
    "These run the project's code, which the agent edits unasked. Allowing them lets it run "
    "anything as you, past every other rule, unless it is sandboxed."
)


@click.group()
def hook() -> None:
    """Gate a coding agent's tool calls.

    Once installed, the agent runs `sayso hook HOST [--timeout SECONDS] [--profile NAME|PATH]`.
    """


@hook.command()
@click.argument("name", metavar="|".join(HOSTS), type=click.Choice(list(HOSTS)))
@click.option("--scope", type=click.Choice(["project", "user"]), default="project")
@click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    default=".",
    help="The folder that the agent may work in. Default: this one.",
)
@click.option("--timeout", type=duration, default="1h", metavar="TIME", help="Default: 1h.")
@click.option("--allow-tests/--no-allow-tests", default=None, help="Its test and build commands.")
@click.option("--yes", is_flag=True, help="Change the settings without being asked.")
@click.option("--undo", is_flag=True, help="Take the hook out again.")
@common
def install(
    console: Console,
    name: str,
    scope: str,
    project: Path,
    timeout: int,
    allow_tests: bool | None,
    yes: bool,
    undo: bool,
) -> None:
    """Add the hook to the agent's settings, and write a starter policy.

    The settings are this project's, or with --scope user those for all your projects.
    """
    host = HOSTS[name]
    file = Path.home() / host.user_settings if scope == "user" else project / host.project_settings
    try:
        if not undo:
            _install(console, host, file, project, timeout, allow_tests, yes)
        elif text := _confirmed_text(console, host, file, None, yes):
            _write(file, text)
            console.result({"settings": str(file)}, "Removed. The profile and the policies stay.")
    except OSError as error:
        detail = f"Cannot use {error.filename}: {error.strerror}. Check its owner and mode."
        raise Invalid("bad_file", detail) from None


def _install(
    console: Console,
    host: Host,
    file: Path,
    project: Path,
    timeout: int,
    allow_tests: bool | None,
    yes: bool,
) -> None:
    found = profile.load(console.profile_name)
    _client, agent = connect(found)
    named = console.profile_name or os.environ.get("SAYSO_PROFILE")
    profile_file = profile.locate(named or f"hook-{_label(agent, found.url)}").absolute()
    allow_tests = _allows_tests(console, allow_tests, yes)
    policy = starter.policy(agent, project, profile_file, allow_tests=allow_tests)
    text = _confirmed_text(console, host, file, settings.entry(host, timeout, profile_file), yes)
    if not named:
        _write(profile_file, _profile_text(found), keep_mode=False)
        console.say(f"The key is in {profile_file}, which only you can read.")
    # Outside the project, so that the agent cannot edit it before the operator adds it.
    policy_name = f"{host.name}-{_label(agent, str(project))}.toml"
    policy_file = profile.folder().absolute() / "policies" / policy_name
    _write(policy_file, policy)
    if text:
        _write(file, text)
    console.say(f"Installed for {host.name}, as {agent}. {host.after_install}")
    console.say("Every call asks a person until the gate's operator adds the starter policy:")
    result = {"settings": str(file), "profile": str(profile_file), "policy": str(policy_file)}
    console.result(result, f"saysod policy add {shlex.quote(str(policy_file))}")


def _allows_tests(console: Console, allow_tests: bool | None, yes: bool) -> bool:
    if allow_tests is False:
        return False
    console.say("Test and build commands, such as pytest, npm test or make lint:", TESTS_WARNING)
    if allow_tests or (not yes and sys.stdin.isatty() and console.confirm("Allow them unasked?")):
        return True
    console.say("They will ask. --allow-tests allows them.")
    return False


def _confirmed_text(
    console: Console, host: Host, file: Path, ours: Json | None, yes: bool
) -> str | None:
    """Show the change, and return the new text once it is agreed to."""
    before, after = settings.changed(host, file, ours)
    if before == after:
        console.say(f"Nothing to change in {file}.")
        return None
    old, new = before.splitlines(), after.splitlines()
    diff = difflib.unified_diff(old, new, str(file), str(file), n=1, lineterm="")
    console.say(*(line.expandtabs(4) for line in diff))
    if not yes and not (sys.stdin.isatty() and console.confirm("Make this change?")):
        raise Invalid("not_confirmed", "Nothing was changed. With no terminal, pass --yes.")
    return after


def _label(agent: str, text: str) -> str:
    return f"{agent}-{hashlib.sha256(os.fsencode(text)).hexdigest()[:8]}"


def _profile_text(found: profile.Profile) -> str:
    ca = found.ca and str(Path(found.ca).absolute())
    fields = {"url": found.url, "key": found.key, "ca": ca}  # never an approver's key
    return "".join(f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in fields.items() if v)


def _write(path: Path, text: str, *, keep_mode: bool = True) -> None:
    """Replace the file whole. A new one is private, and a symlink stays a symlink."""
    path = path.resolve()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as new:
        new.write(text.encode(errors="backslashreplace"))
    if keep_mode and path.exists():
        shutil.copymode(path, new.name)
    Path(new.name).replace(path)
