"""`sayso hook install` and `check`. The hook itself is dispatched in __main__."""

import hashlib
import json
import os
import shlex
import sys
from pathlib import Path

from sayso import profile
from sayso.cli.console import Console
from sayso.cli.options import duration
from sayso.cli.parsing import MissingVerb, UsageError, argument, command, flag, option
from sayso.errors import Invalid
from sayso.hook import installed, starter
from sayso.hook.asking import connect
from sayso.hook.hosts import HOSTS
from sayso.hook.install import plan, proof
from sayso.hook.install.changes import write
from sayso.hook.install.known import SETUPS
from sayso.hook.install.plan import Plan
from sayso.hook.install.proof import Proof, prove_all
from sayso.hook.install.setup import Setup

TESTS_WARNING = (
    "These run the project's code, which the agent edits unasked. Allowing them lets it run "
    "anything as you, past every other rule, unless it is sandboxed."
)


@command(verbs={"install": "hooks", "check": "hooks"})
def hook(_console: Console) -> None:
    """Gate a coding agent's tool calls.

    Once installed, the agent runs `sayso hook HOST [--timeout SECONDS] [--profile NAME|PATH]`.
    """
    raise MissingVerb


def _folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise UsageError(f"{text!r} is not a folder.")
    return Path(text).resolve()


@command(
    argument("name", choices=HOSTS),
    option("--scope", choices=["project", "user"], default="project", help="Default: project."),
    option(
        "--project",
        type=_folder,
        default=".",
        metavar="FOLDER",
        help="The folder that the agent may work in. Default: this one.",
    ),
    option("--timeout", type=duration, default="1h", metavar="TIME", help="Default: 1h."),
    option("--allow-tests", flag=True, help="Allow its test and build commands unasked."),
    option("--no-allow-tests", "allow_tests", flag=False, help="Have those commands ask."),
    flag("--managed", help="Use the machine's managed settings. Needs root."),
    flag("--yes", help="Change the settings without being asked."),
    flag("--undo", help="Take the hook out again."),
)
def install(
    console: Console,
    name: str,
    scope: str,
    project: Path,
    timeout: int,
    allow_tests: bool | None,
    managed: bool,
    yes: bool,
    undo: bool,
) -> None:
    """Add the hook to the agent's settings, write a starter policy, and prove that the hook fires.

    It gates this project and its worktrees, or with --scope user all that the agent does.
    """
    setup, everywhere = SETUPS[name](), scope == "user"
    try:
        if undo:
            _undo(console, setup, project, everywhere, yes)
        else:
            _install(console, setup, project, everywhere, timeout, allow_tests, managed, yes)
    except OSError as error:
        detail = f"Cannot use {error.filename}: {error.strerror}. Check its owner and mode."
        raise Invalid("bad_file", detail) from None


@command()
def check(console: Console) -> None:
    """Prove that each installed hook fires, by running its agent against a stand-in model."""
    proofs = list(prove_all())
    lines = [line for each in proofs for line in _lines_of(each)]
    if any(each.fires is False for each in proofs):
        console.say(*lines)
        raise Invalid("hook_fails", "A hook does not work.")
    result = {"items": [each._asdict() for each in proofs]}
    console.result(result, *lines or ["No hook is installed."])


def _install(
    console: Console,
    setup: Setup,
    project: Path,
    everywhere: bool,
    timeout: int,
    allow_tests: bool | None,
    managed: bool,
    yes: bool,
) -> None:
    found = profile.load(console.profile_name)
    _client, agent = connect(found)
    named = console.profile_name or os.environ.get("SAYSO_PROFILE")
    profile_file = profile.locate(named or f"hook-{_label(agent, found.url)}").absolute()
    allow_tests = _allows_tests(console, allow_tests, yes)
    policy = starter.policy(agent, project, profile_file, allow_tests=allow_tests)
    planned = plan.plan(setup, project, everywhere, plan.Wanted(profile_file, timeout, managed))
    _confirm(console, planned, yes)
    if not named:
        write(profile_file, _profile_text(found), keep_mode=False)
        console.say(f"The key is in {profile_file}, which only you can read.")
    # Outside the project, so that the agent cannot edit it before the operator adds it.
    policy_name = f"{setup.host.name}-{_label(agent, str(project))}.toml"
    policy_file = profile.folder().absolute() / "policies" / policy_name
    write(policy_file, policy)
    plan.carry_out(setup, planned)
    console.say(f"Installed for {setup.host.name}, as {agent}. Restart it to load the hook.")
    proven = proof.prove(setup, project)
    console.say(*_lines_of(proven), *filter(None, [setup.still_skipped_by]))
    console.say("Every call asks a person until the gate's operator adds the starter policy:")
    line = f"saysod policy add {shlex.quote(str(policy_file))}"
    if proven.fires is False:
        console.say(line)
        raise Invalid("hook_fails", proven.detail)
    files = {"settings": planned.hooks_file, "profile": profile_file, "policy": policy_file}
    console.result(
        {name: str(path) for name, path in files.items()} | {"fires": proven.fires}, line
    )


def _undo(console: Console, setup: Setup, project: Path, everywhere: bool, yes: bool) -> None:
    planned = plan.plan(setup, project, everywhere, None)
    is_change = _confirm(console, planned, yes)
    if is_change:
        plan.carry_out(setup, planned)
    if other := installed.project_of(str(project), planned.projects):
        option = (
            "--scope user" if other == installed.EVERYWHERE else f"--project {shlex.quote(other)}"
        )
        console.say(f"The hook still gates this folder. To end that, run this with {option}.")
    if is_change:
        result = {"settings": str(planned.hooks_file)}
        console.result(result, "Removed. The profile and the policies stay.")


def _confirm(console: Console, planned: Plan, yes: bool) -> bool:
    """Show the changes, and return whether there are any, once they are agreed to."""
    if not (diff := list(planned.changes.diff())):
        console.say(f"Nothing to change in {planned.hooks_file}.")
        return False
    console.say(*diff)
    if not yes and not (sys.stdin.isatty() and console.confirm("Make this change?")):
        raise Invalid("not_confirmed", "Nothing was changed. With no terminal, pass --yes.")
    planned.changes.require_current()
    return True


def _lines_of(proven: Proof) -> list[str]:
    return [proven.detail, *([f"Fix: {proven.fix}."] if proven.fix else [])]


def _allows_tests(console: Console, allow_tests: bool | None, yes: bool) -> bool:
    if allow_tests is False:
        return False
    console.say("Test and build commands, such as pytest, npm test or make lint:", TESTS_WARNING)
    if allow_tests or (not yes and sys.stdin.isatty() and console.confirm("Allow them unasked?")):
        return True
    console.say("They will ask. --allow-tests allows them.")
    return False


def _label(agent: str, text: str) -> str:
    return f"{agent}-{hashlib.sha256(os.fsencode(text)).hexdigest()[:8]}"


def _profile_text(found: profile.Profile) -> str:
    ca = found.ca and str(Path(found.ca).absolute())
    fields = {"url": found.url, "key": found.key, "ca": ca}  # never an approver's key
    return "".join(f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in fields.items() if v)
