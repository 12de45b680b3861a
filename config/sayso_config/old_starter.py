"""Recognises the [[policies]] that `sayso hook install` generated in release 0.1.0.

A rule counts only if it is exactly as it was generated. One that was edited is the operator's own.
"""

import glob
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sayso_config.schema import PolicyConfig
from sayso_gate.conditions import Condition
from sayso_gate.policy import Disposition

_CREDENTIALS = (
    *(".env*", "*.env", ".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials"),
    *(".git/config", ".mcp.json", ".ssh", ".aws", ".gnupg", ".kube", ".docker"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.tfstate", "*.tfvars", "id_rsa*", "id_e*"),
    *("credentials", "credentials.json", "secrets", "secrets.json", "secrets.y*ml", "secrets.toml"),
)
_RUN_LATER = (
    *(".*", "HEAD", "node_modules", "venv", "site-packages", "*.pth"),
    *("settings.json", "settings.local.json", "hooks.json", "CLAUDE.md", "AGENTS.md", "GEMINI.md"),
)
_SHELLS = re.compile(r"tool\.(Bash|run_shell_command|Shell)")
_FILE_TOOLS = re.compile(
    r"tool\.(Read|Glob|Grep|LS|Edit|MultiEdit|Write|NotebookEdit|StrReplace|view_image|apply_patch"
    r"|read_file|glob|grep_search|search_file_content|list_directory|replace|write_file)"
)
_BOOKKEEPING = re.compile(
    r"tool\.(TodoWrite|Task(Create|Update|List|Get|Output)?|Agent|BashOutput|ToolSearch"
    r"|(Enter|Exit)PlanMode|AskUserQuestion|update_plan|request_user_input|write_todos|ask_user)"
)
_COMMANDS = re.compile(
    r"pwd|true|cd \[!\+-\]\*|uniq( -c)?|git branch( --show-current| -a)?|git stash list"
    r"|sed -n (\[0-9\])+,(\[0-9\])+p \*|(echo|cat|head|tail|wc|nl|ls|sort|grep|rg|find) \*"
    r"|git (status|diff|log|show|blame|ls-files|rev-parse) \*"
    r"|(python3? -m |\.venv/bin/|uv run )?pytest \*|cargo (test|build|check) \*"
    r"|go (test|build|vet) \*|(p?npm|yarn) test"
    r"|((p?npm|yarn) run|make) (test|build|check|lint|typecheck)"
)
_SAYSOD = ("saysod *", "*/saysod *")
_SAYSOD_ANYWHERE = Condition(("input", "command"), "glob", ("saysod *", "*[ /;&|(`'\"\n]saysod *"))
_PATHS = ("paths",)


class OldRule(NamedTuple):
    agent: str
    folder: str | None  # None for a rule that all of the agent's projects shared
    private: tuple[str, ...] = ()  # what it denied


def old_rules(policies: Sequence[PolicyConfig]) -> dict[int, OldRule]:
    """By their numbers, which start at 1."""
    found = {number: old for number, rule in enumerate(policies, 1) for old in _recognised(rule)}
    # The shared rules are short enough to have been written by hand, so alone they prove nothing.
    agents = {old.agent for old in found.values() if old.folder}
    return {number: old for number, old in found.items() if old.agent in agents}


def replaced_by(policies: Sequence[PolicyConfig], keys: set[tuple[str, str]]) -> set[int]:
    """The numbers of those that are not needed once these agents have these projects."""
    found = old_rules(policies)
    still_old = {
        agent for agent, folder, _ in found.values() if folder and (agent, folder) not in keys
    }
    return {
        number
        for number, (agent, folder, _) in found.items()
        if (agent, folder) in keys or agent not in still_old
    }


def warnings(policies: Sequence[PolicyConfig]) -> Iterator[str]:
    numbers: dict[OldRule, list[int]] = {}
    for number, old in old_rules(policies).items():
        numbers.setdefault(old, []).append(number)
    for (agent, folder, _), (first, *others) in numbers.items():
        if folder:
            yield (
                f"policies[{first}] and {len(others)} more are old starter rules, for {agent} in "
                f"{folder!r}; to replace them, run `sayso hook install` there again, and then the "
                "`saysod policy add` line that it prints"
            )


def _recognised(rule: PolicyConfig) -> Iterator[OldRule]:
    action, agent = rule.action or "", rule.agent
    if not agent or rule.risk or rule.digest:
        return
    if rule.then is Disposition.DENY:
        is_saysod = (*rule.command, *rule.when) in (_SAYSOD, (_SAYSOD_ANYWHERE,))
        if _SHELLS.fullmatch(action) and is_saysod:
            yield OldRule(agent, None)
        elif action == "tool.*" and (private := _private(rule)):
            yield OldRule(agent, None, private)
    elif rule.then is Disposition.ALLOW:
        if _BOOKKEEPING.fullmatch(action) and not (rule.when or rule.command):
            yield OldRule(agent, None)
        elif _has_old_subject(rule) and (folder := _folder(rule.when)):
            yield OldRule(agent, folder)


def _has_old_subject(rule: PolicyConfig) -> bool:
    if not rule.command:
        return bool(_FILE_TOOLS.fullmatch(rule.action or ""))
    is_shell = rule.options is not None and _SHELLS.fullmatch(rule.action or "")
    return bool(is_shell) and all(map(_COMMANDS.fullmatch, rule.command))


def _private(rule: PolicyConfig) -> tuple[str, ...]:
    match [*rule.when]:
        case [Condition(path=("paths",), test="under", of_list="any", values=values)]:
            paths = tuple(map(str, values))
            has_homes = any(path.endswith("/Application Support/sayso") for path in paths)
            return paths if has_homes and not rule.command else ()
    return ()


def _folder(when: frozenset[Condition]) -> str | None:
    """The project, if these are the conditions that kept a call inside it."""
    tests = {(each.path, each.of_list, each.test): each.values for each in when}
    inside = tests.pop((_PATHS, "all", "under"), ())
    if len(inside) != 1 or tests.pop((_PATHS, "any", "under"), ()) != inside:
        return None
    folder = str(inside[0])
    start = f"{glob.escape(folder)}*/"
    names = {str(each).removeprefix(start) for each in tests.pop((_PATHS, "none", "like"), ())}
    if names == {*_CREDENTIALS, *_RUN_LATER}:
        tests.pop((_PATHS, "none", "under"), None)
        tests.pop((("removes",), "none", "under"), None)
    elif names != set(_CREDENTIALS):
        return None
    return None if tests else folder
