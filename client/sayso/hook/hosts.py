"""How each coding agent calls a hook, and reads its answer. Its settings are in `install/`."""

import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress

from sayso.errors import Json
from sayso.light_typing import NamedTuple
from sayso.project import project_around

CLAUDE_MANAGED = (
    "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
)


class Event(NamedTuple):
    """One of a host's events. Each that a host lists is installed, and dispatched by its name."""

    name: str
    handler: str  # a module in `events/`, whose `answer(run)` gives the answer
    on_failure: Callable[[str], Json | None]  # the answer when that raises, from the reason
    guards: bool = True  # whether a hook that cannot run has to block
    entry: Callable[[str, int], Json] | None = None  # if it differs from the host's `entry`


class Talk(NamedTuple):
    """How a host's questions, and the end of its turn, can reach a person who is elsewhere."""

    last_message_field: str = "last_assistant_message"
    joins_messages: bool = False  # in that field, all of them since the prompt

    # Words on its command line
    headless_words: tuple[str, ...] = ()
    driven_words: tuple[str, ...] = ()  # an editor or a program is in charge of it
    daemon_word: str | None = None  # it serves terminals that are other processes

    # Ways to hand it a reply after the end of a turn. With none, the hook has to hold the turn.
    runs_beside: bool = False  # it takes input while the hook waits
    wakes_by_exit: bool = False  # the reply goes to stderr, with exit status 2
    queue: Callable[[str, str], list[str]] | None = None  # the arguments of its queue verb
    reply_is_a_prompt: bool = True  # and not a remark of the hook's

    # Its question tools
    asked_before: tuple[str, ...] = ()  # which a hook meets only before they run
    answered_by_message: tuple[str, ...] = ()  # those of them that do not wait for the answer
    asked_by_request: tuple[str, ...] = ()  # whose dialog is a permission request


class Host(NamedTuple):
    """No field has a default: an answer in another host's form would let the call run."""

    name: str

    # Installing
    events: tuple[Event, ...]  # the first comes before each tool call
    entry: Callable[[str, int], Json]  # the hook as listed, from its command and its seconds
    default_timeout: int  # seconds

    # Reading a call
    tool_field: str
    arguments_field: str
    cwd_fields: tuple[str, ...]  # the first that is set counts
    start_variable: str | None  # names the session's first folder, where the hook runs elsewhere
    reason_fields: dict[str, str]  # for a tool, the argument that only says why it is called

    # Its tools
    shells: tuple[str, ...]
    reads: tuple[str, ...]
    searches: dict[str, tuple[str, ...]]  # each with the arguments that hold a glob
    edits: tuple[str, ...]
    patches: tuple[str, ...]  # edits whose `command` is a patch
    bookkeeping: tuple[str, ...]

    # Its own permission requests
    unconfining_argument: str | None  # with this set, a call runs outside the host's sandbox
    unconfined_by_request: tuple[str, ...]  # tools for which a yes to the host does the same
    left_to_the_person: tuple[str, ...]  # tools whose prompt is a question, not a permission
    ask_rule_files: Callable[[str], list[str]]  # where its `ask` rules may be, from a folder

    # Answering. None is silence, which leaves the host's own prompt in place.
    allowed_by_person: Json | None
    allowed_by_policy: Json | None
    can_be_halted: bool  # by `"continue": false` beside a denial

    talk: Talk

    def event_named(self, name: object) -> Event:
        return next((each for each in self.events if each.name == name), self.events[0])


_GLOBS = ("glob", "glob_pattern", "include", "include_pattern")


def fields_of(stdin: bytes) -> Json:
    """Empty for anything but a JSON object, which the handler then refuses in its own words."""
    try:
        fields = json.loads(stdin)
    except (ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}


def _command_group(command: str, timeout: int, **more: object) -> Json:
    return {"hooks": [{"type": "command", "command": command, "timeout": timeout, **more}]}


def _permission_decision(verdict: str, why: str) -> Json:
    decision = {"permissionDecision": verdict, "permissionDecisionReason": why}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}


def permission_answer(behavior: str, **more: object) -> Json:
    decision = {"behavior": behavior, **more}
    return {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}}


def _flat_denial(why: str) -> Json:
    return {"decision": "deny", "reason": why}


def _cursor_denial(why: str) -> Json:
    return {"permission": "deny", "user_message": why, "agent_message": why}


def claude_folder() -> str:
    return os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")  # noqa: PTH111


def _claude_settings(folder: str) -> list[str]:
    roots = {folder, project_around(folder) or folder}
    shared = [f"{root}/.claude/settings{kind}.json" for root in roots for kind in ("", ".local")]
    managed = [f"{CLAUDE_MANAGED}/managed-settings.json"]
    with suppress(OSError):
        managed += [each.path for each in os.scandir(f"{CLAUDE_MANAGED}/managed-settings.d")]
    return [f"{claude_folder()}/settings.json", *shared, *managed]


_PRE_TOOL_USE = Event("PreToolUse", "tool_call", lambda why: _permission_decision("deny", why))
_PERMISSION_REQUEST = Event(
    "PermissionRequest", "permission", lambda why: permission_answer("deny", message=why)
)


def _ungated(name: str, handler: str, entry: Callable[[str, int], Json] | None = None) -> Event:
    """An event that gates nothing, so that a failure of the hook must not hold the agent."""
    return Event(name, handler, lambda _: None, guards=False, entry=entry)


def _waking_entry(command: str, seconds: int) -> Json:
    words = {"rewakeSummary": "A reply came through sayso", "rewakeMessage": "From the sayso hook:"}
    return _command_group(command, seconds, asyncRewake=True, **words)


# Codex allows this event three seconds at most, and does not trust an entry that asks for more.
_SESSION_END = _ungated("SessionEnd", "session_end", lambda command, _: _command_group(command, 3))
_CODEX_MESSAGES = ("request_user_input_async", "send_message_to_user_async")

_ALL = (
    Host(
        name="claude-code",
        events=(
            *(_PRE_TOOL_USE, _PERMISSION_REQUEST),
            *(_ungated("Stop", "turn_end", _waking_entry), _SESSION_END),
        ),
        entry=lambda command, seconds: _command_group(command, seconds, onFailure="block"),
        default_timeout=600,
        tool_field="tool_name",
        arguments_field="tool_input",
        cwd_fields=("cwd", "workspace_roots"),  # Editors that load its hooks send the second.
        start_variable="CLAUDE_PROJECT_DIR",
        reason_fields={"Bash": "description", "Task": "description", "Agent": "description"},
        shells=("Bash", "Monitor"),
        reads=("Read",),
        searches={"Glob": (*_GLOBS, "pattern"), "Grep": _GLOBS, "LS": _GLOBS},
        edits=("Edit", "MultiEdit", "Write", "NotebookEdit"),
        patches=(),
        bookkeeping=(
            *("TodoWrite", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet", "TaskOutput"),
            *("Task", "Agent", "BashOutput", "ToolSearch"),
            *("EnterPlanMode", "ExitPlanMode", "AskUserQuestion"),
        ),
        unconfining_argument="dangerouslyDisableSandbox",
        unconfined_by_request=(),
        left_to_the_person=("AskUserQuestion", "ExitPlanMode"),
        ask_rule_files=_claude_settings,
        allowed_by_person=_permission_decision("allow", "Approved in sayso."),
        allowed_by_policy=None,
        can_be_halted=True,
        talk=Talk(
            headless_words=("-p", "--print"),
            driven_words=("--input-format",),
            runs_beside=True,
            wakes_by_exit=True,
            reply_is_a_prompt=False,
            asked_by_request=("AskUserQuestion",),
        ),
    ),
    Host(
        name="codex",
        events=(
            *(_PRE_TOOL_USE, _PERMISSION_REQUEST),
            *(_ungated("Stop", "turn_end", _command_group), _SESSION_END),
        ),
        entry=lambda command, seconds: _command_group(command, seconds, onFailure="block"),
        default_timeout=600,
        tool_field="tool_name",
        arguments_field="tool_input",
        cwd_fields=("cwd",),
        start_variable=None,
        reason_fields={"Bash": "description"},
        shells=("Bash",),
        reads=("view_image",),
        searches={},
        edits=(),
        patches=("apply_patch",),
        bookkeeping=("update_plan", "request_user_input"),
        unconfining_argument=None,
        unconfined_by_request=("Bash",),
        left_to_the_person=(),
        ask_rule_files=lambda _: [],
        allowed_by_person=None,  # It takes an explicit allow for a failed hook.
        allowed_by_policy=None,
        can_be_halted=False,
        talk=Talk(
            headless_words=("exec",),
            driven_words=("app-server", "mcp-server"),
            daemon_word="--listen",
            queue=lambda session, text: ["queue", f"--thread={session}", f"--message={text}"],
            reply_is_a_prompt=False,
            asked_before=("request_user_input", *_CODEX_MESSAGES),
            answered_by_message=_CODEX_MESSAGES,
        ),
    ),
    Host(
        name="gemini",
        events=(
            Event("BeforeTool", "tool_call", _flat_denial),
            *(_ungated("AfterAgent", "turn_end"), _ungated("SessionEnd", "session_end")),
        ),
        entry=lambda command, seconds: _command_group(command, seconds * 1000),
        default_timeout=60,
        tool_field="tool_name",
        arguments_field="tool_input",
        cwd_fields=("cwd",),
        start_variable="GEMINI_PROJECT_DIR",
        reason_fields={"run_shell_command": "description"},
        shells=("run_shell_command",),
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
        unconfining_argument=None,
        unconfined_by_request=(),
        left_to_the_person=(),
        ask_rule_files=lambda _: [],
        allowed_by_person={"decision": "allow"},
        allowed_by_policy={},
        can_be_halted=True,
        talk=Talk(
            last_message_field="prompt_response",
            joins_messages=True,
            headless_words=("-p", "--prompt"),
            driven_words=("--acp", "--experimental-acp"),
            asked_before=("ask_user",),
        ),
    ),
    Host(
        name="cursor",
        events=(Event("preToolUse", "tool_call", _cursor_denial),),
        entry=lambda command, seconds: {"command": command, "timeout": seconds, "failClosed": True},
        default_timeout=30,  # Cursor's default is not documented, so this is a low guess.
        tool_field="tool_name",
        arguments_field="tool_input",
        cwd_fields=("cwd", "workspace_roots"),
        start_variable=None,
        reason_fields={"Shell": "description", "Task": "description"},
        shells=("Shell",),
        reads=("Read",),
        searches={"Grep": _GLOBS, "Glob": (*_GLOBS, "pattern")},
        edits=("Write", "StrReplace"),
        patches=(),
        bookkeeping=("TodoWrite", "Task"),
        unconfining_argument=None,
        unconfined_by_request=(),
        left_to_the_person=(),
        ask_rule_files=lambda _: [],
        allowed_by_person={"permission": "allow"},
        allowed_by_policy={"permission": "allow"},  # With failClosed, silence blocks.
        can_be_halted=False,
        talk=Talk(),
    ),
)
HOSTS = {host.name: host for host in _ALL}
# opencode has plugins in place of hooks. Ours, opencode_plugin.js, speaks as Gemini CLI does.
HOSTS["opencode"] = HOSTS["gemini"]._replace(
    name="opencode",
    events=(
        HOSTS["gemini"].events[0],
        *(_ungated("question.asked", "dialog"), _ungated("session.idle", "turn_end")),
        _ungated("dispose", "session_end"),
    ),
    start_variable=None,
    reason_fields={"bash": "description", "task": "description"},
    shells=("bash",),
    reads=("read",),
    searches={"glob": ("pattern",), "grep": ("include",)},
    edits=("edit", "write"),
    patches=("apply_patch",),
    bookkeeping=("todowrite", "task", "question"),
    allowed_by_person={"decision": "allow", "by": "person"},
    allowed_by_policy={"decision": "allow"},
    talk=Talk(headless_words=("run",), driven_words=("serve", "web", "acp"), runs_beside=True),
)
