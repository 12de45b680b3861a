"""The coding agents that have a hook. Adding one takes an entry in this table and nothing else."""

from collections.abc import Callable
from typing import NamedTuple

from sayso.errors import Json


class Host(NamedTuple):
    """No field has a default: an answer in another host's form would let the call run."""

    name: str

    # Installing
    user_settings: str  # under the home folder
    project_settings: str  # under the project
    required_settings: Json  # keys without which the host ignores the file
    event: str
    entry: Callable[[str, int], Json]  # the hook as listed, from its command and its seconds
    default_timeout: int  # seconds
    after_install: str
    instruction_files: tuple[str, ...]  # the names of files that steer it

    # Reading a call
    tool_field: str
    arguments_field: str
    cwd_fields: tuple[str, ...]  # the first that is set counts
    reason_fields: dict[str, str]  # for a tool, the argument that only says why it is called

    # Its tools
    shell: str
    reads: tuple[str, ...]
    searches: dict[str, tuple[str, ...]]  # each with the arguments that hold a glob
    edits: tuple[str, ...]
    patches: tuple[str, ...]  # edits whose `command` is a patch
    bookkeeping: tuple[str, ...]

    # Answering. None is silence, which leaves the host's own prompt in place.
    allowed_by_person: Json | None
    allowed_by_policy: Json | None
    block: Callable[[str], Json]


_GLOBS = ("glob", "glob_pattern", "include", "include_pattern")


def _command_group(command: str, timeout: int, **more: str) -> Json:
    return {"hooks": [{"type": "command", "command": command, "timeout": timeout, **more}]}


def _permission_decision(verdict: str, why: str) -> Json:
    decision = {"permissionDecision": verdict, "permissionDecisionReason": why}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}


_ALL = (
    Host(
        name="claude-code",
        user_settings=".claude/settings.json",
        project_settings=".claude/settings.local.json",  # The command holds this machine's paths.
        required_settings={},
        event="PreToolUse",
        entry=lambda command, seconds: _command_group(command, seconds, onFailure="block"),
        default_timeout=600,
        after_install="Restart it to load the hook.",
        instruction_files=("CLAUDE.md",),
        tool_field="tool_name",
        arguments_field="tool_input",
        cwd_fields=("cwd", "workspace_roots"),  # Editors that load its hooks send the second.
        reason_fields={"Bash": "description", "Task": "description", "Agent": "description"},
        shell="Bash",
        reads=("Read",),
        searches={"Glob": (*_GLOBS, "pattern"), "Grep": _GLOBS, "LS": _GLOBS},
        edits=("Edit", "MultiEdit", "Write", "NotebookEdit"),
        patches=(),
        bookkeeping=(
            *("TodoWrite", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet", "TaskOutput"),
            *("Task", "Agent", "BashOutput", "ToolSearch"),
            *("EnterPlanMode", "ExitPlanMode", "AskUserQuestion"),
        ),
        allowed_by_person=_permission_decision("allow", "Approved in sayso."),
        allowed_by_policy=None,
        block=lambda why: _permission_decision("deny", why),
    ),
    Host(
        name="codex",
        user_settings=".codex/hooks.json",
        project_settings=".codex/hooks.json",
        required_settings={},
        event="PreToolUse",
        entry=lambda command, seconds: _command_group(command, seconds, onFailure="block"),
        default_timeout=600,
        after_install="Codex skips the hook until you trust it: open /hooks there.",
        instruction_files=("AGENTS.md",),
        tool_field="tool_name",
        arguments_field="tool_input",
        cwd_fields=("cwd",),
        reason_fields={"Bash": "description"},
        shell="Bash",
        reads=("view_image",),
        searches={},
        edits=(),
        patches=("apply_patch",),
        bookkeeping=("update_plan", "request_user_input"),
        allowed_by_person=None,  # It takes an explicit allow for a failed hook.
        allowed_by_policy=None,
        block=lambda why: _permission_decision("deny", why),
    ),
    Host(
        name="gemini",
        user_settings=".gemini/settings.json",
        project_settings=".gemini/settings.json",
        required_settings={},
        event="BeforeTool",
        entry=lambda command, seconds: _command_group(command, seconds * 1000),
        default_timeout=60,
        after_install="Restart it. A project's hooks run only in a folder that Gemini trusts.",
        instruction_files=("GEMINI.md",),
        tool_field="tool_name",
        arguments_field="tool_input",
        cwd_fields=("cwd",),
        reason_fields={"run_shell_command": "description"},
        shell="run_shell_command",
        reads=("read_file",),
        searches={
            "glob": (*_GLOBS, "pattern"),
            "grep_search": _GLOBS,
            "search_file_content": _GLOBS,
            "list_directory": _GLOBS,
        },
        edits=("replace", "write_file"),
        patches=(),
        bookkeeping=("write_todos", "ask_user"),
        allowed_by_person={"decision": "allow"},
        allowed_by_policy={},
        block=lambda why: {"decision": "deny", "reason": why},
    ),
    Host(
        name="cursor",
        user_settings=".cursor/hooks.json",
        project_settings=".cursor/hooks.json",
        required_settings={"version": 1},
        event="preToolUse",
        entry=lambda command, seconds: {"command": command, "timeout": seconds, "failClosed": True},
        default_timeout=30,  # Cursor's default is not documented, so this is a low guess.
        after_install="Restart it to load the hook.",
        instruction_files=("AGENTS.md",),
        tool_field="tool_name",
        arguments_field="tool_input",
        cwd_fields=("cwd", "workspace_roots"),
        reason_fields={"Shell": "description", "Task": "description"},
        shell="Shell",
        reads=("Read",),
        searches={"Grep": _GLOBS, "Glob": (*_GLOBS, "pattern")},
        edits=("Write", "StrReplace"),
        patches=(),
        bookkeeping=("TodoWrite", "Task"),
        allowed_by_person={"permission": "allow"},
        allowed_by_policy={"permission": "allow"},  # With failClosed, silence blocks.
        block=lambda why: {"permission": "deny", "user_message": why, "agent_message": why},
    ),
)
HOSTS = {host.name: host for host in _ALL}
