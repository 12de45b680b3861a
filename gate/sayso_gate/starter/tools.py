"""What each tool of each coding agent does. A tool that is not listed here asks."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from sayso_gate.action import Params
from sayso_gate.programs.searches import RIPGREP_TYPES
from sayso_gate.programs.step import Flavour, Search, Target, Use
from sayso_gate.starter.mcp import Does, McpCall

SHELLS = {"Bash", "Monitor", "Shell", "bash", "run_shell_command"}
READS = {"Read", "NotebookRead", "read", "read_file", "view_image"}
LISTS = {"Glob", "LS", "glob", "list", "list_directory"}
SEARCHES = {"Grep", "grep", "grep_search", "search_file_content"}
READS_MANY = {"read_many_files"}
EDITS = {"Edit", "MultiEdit", "NotebookEdit", "StrReplace", "edit", "multiedit", "replace"}
WRITES = {"Write", "write", "write_file"}
PATCHES = {"apply_patch", "patch"}
DELETES = {"Delete"}
FETCHES = {"WebFetch", "webfetch", "web_fetch"}
WEB_SEARCHES = {"WebSearch", "websearch", "codesearch", "web_search", "google_web_search"}
# They keep notes, talk to the user, or start and watch work whose own calls are hooked.
HARMLESS = {
    # Claude Code and Cursor
    *("TodoWrite", "TodoRead", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet", "TaskOutput"),
    *("TaskStop", "Task", "Agent", "BashOutput", "KillBash", "KillShell", "ToolSearch", "Skill"),
    *("EnterPlanMode", "ExitPlanMode", "AskUserQuestion", "ListAgents", "CronList"),
    *("ReportFindings", "ListMcpResourcesTool", "ReadLints", "StructuredOutput"),
    # Codex
    *("update_plan", "request_user_input", "request_user_input_async", "get_goal"),
    *("send_message_to_user_async", "clocksleep", "clockcurr_time", "list_mcp_resources"),
    *("list_mcp_resource_templates", "spawn_agent", "wait_agent", "close_agent", "tool_search"),
    *("collaborationspawn_agent", "collaborationwait_agent", "collaborationlist_agents"),
    # Gemini CLI
    *("write_todos", "ask_user", "update_topic", "invoke_agent", "enter_plan_mode"),
    *("exit_plan_mode", "list_background_processes", "read_background_output", "activate_skill"),
    # opencode
    *("todowrite", "todoread", "task", "question", "skill"),
}
# They stay on the machine and change no file's content, so each can be offered.
OFFERED = {
    *("SendMessage", "TeamCreate", "EnterWorktree", "SlashCommand", "ScheduleWakeup", "LSP", "lsp"),
    *("ReadMcpResourceTool", "read_mcp_resource", "send_input", "resume_agent", "create_goal"),
    *("update_goal", "collaborationsend_message", "codebase_investigator", "get_internal_docs"),
}
_FOR_FILES = READS | READS_MANY | LISTS | SEARCHES | EDITS | WRITES | PATCHES | DELETES

_PATH_ENDINGS = ("path", "paths", "file", "files", "dir", "directory", "directories")
_GLOB_FIELDS = ("glob", "glob_pattern", "include", "include_pattern")
_FOLDER_FIELDS = ("dir_path", "directory", "workdir", "working_directory", "cwd")
# These tools pass any field on to a hook, but heed only some of those that steer or narrow a call.
_HEEDED = {
    "bash": ("workdir",),
    "run_shell_command": ("dir_path",),
    "grep": ("pattern", "path", "include"),
    "grep_search": ("pattern", "dir_path", "include_pattern", "fixed_strings"),
    "search_file_content": ("pattern", "dir_path", "include"),
}
# Each tool has one spelling, and would ignore a second.
_SPELLINGS = (("content", "contents"), ("edits", "old_string", "oldString"))
_PATCH_HEAD = re.compile(r"\*\*\* (\w+ File|Move to): ?(.*)")
# Codex also takes a patch in the form of a command.
_PATCH_COMMAND = re.compile(
    r"(?:cd (?P<folder>/[\w./@+-]*) && )?apply_patch <<(['\"])(?P<end>\w+)\2\n"
    r"(?P<patch>\*\*\* Begin Patch\n(?:(?!(?P=end)\n).*\n)*+)(?P=end)\s*"
)
_MOST_GLOBS = 32
_MOST_DECODINGS = 4

CHANGES = (Use.CREATE, Use.EDIT, Use.OVERWRITE, Use.DELETE)

Edit = tuple[str, str, bool]  # the old text, the new, and whether each match is replaced


@dataclass(frozen=True)
class FileUse:
    """A target, with what the call says about its next content."""

    target: Target
    text: str | None = None
    edits: tuple[Edit, ...] = ()
    is_moved: bool = False  # here, or away from here
    must_exist: bool = False  # or else the tool looks for another file of that name
    is_whole_repository: bool = False
    history: Params | None = None  # which commits git shows, if that is known


def shell_folder(tool: str, arguments: Params, cwd: str) -> str | None:
    """None if the tool may ignore the field that names it."""
    fields = [field for field in _FOLDER_FIELDS if _texts(arguments.get(field))]
    if fields[1:] or not set(fields) <= set(_HEEDED.get(tool, fields)):
        return None
    return posixpath.join(cwd, *(_texts(arguments[fields[0]]) if fields else [""]))


def patch_in(line: str, cwd: str, home: str) -> list[FileUse]:
    """The files of a shell line that only applies a patch."""
    found = _PATCH_COMMAND.fullmatch(f"{line}\n")
    return [*_patched(found["patch"], found["folder"] or cwd, home)] if found else []


def is_remote(tool: str) -> bool:
    return tool not in SHELLS and tool not in _FOR_FILES


def mcp_call(tool: str, arguments: Params) -> McpCall | None:
    return McpCall.of(tool, arguments) if is_remote(tool) else None


def file_uses(tool: str, arguments: Params, cwd: str, home: str) -> list[FileUse] | None:
    """None unless it is a tool that names files, called in a way that is understood."""
    if call := mcp_call(tool, arguments):
        is_whole = re.search(r"(?i)write|create", f"{tool} {call.choice}")
        use = (
            Use.MENTION if call.does is not Does.EDITS else Use.OVERWRITE if is_whole else Use.EDIT
        )
        paths = (path for text in call.files for path in _readings(text, cwd, home))
        edits = tuple(_edits(arguments)) if use is Use.EDIT else ()
        return [FileUse(Target(path, use), edits=edits) for path in paths] or None
    if any(len(arguments.keys() & each) > 1 for each in _SPELLINGS):
        return None
    if tool in READS_MANY:
        globs = _unbraced([*_texts(arguments.get("include")), *_texts(arguments.get("paths"))])
        return [use for glob in globs or () for use in _all_that_match(glob, cwd, home)] or None
    named = [
        path
        for field, given in arguments.items()
        if field.lower().endswith(_PATH_ENDINGS)
        for text in _texts(given)
        for path in _readings(text, cwd, home)
    ]
    if tool in LISTS or tool in SEARCHES:
        heeded = {
            name: arguments[name] for name in _HEEDED.get(tool, arguments) if name in arguments
        }
        has_root = any(name.lower().endswith(_PATH_ENDINGS) and heeded[name] for name in heeded)
        return _looks(tool, heeded, named if named and has_root else [*named, cwd], home)
    if tool in PATCHES:
        patches = _texts([arguments.get(field) for field in ("command", "patchText", "input")])
        return [use for patch in patches for use in _patched(patch, cwd, home)] or None
    if tool in READS or tool in DELETES:
        use = Use.READ if tool in READS else Use.DELETE
        return [FileUse(Target(path, use)) for path in named] or None
    if tool in WRITES:
        text = "".join(_texts([arguments.get("content"), arguments.get("contents")]))
        return [FileUse(Target(path, Use.OVERWRITE), text) for path in named] or None
    if tool in EDITS:
        edits = tuple(_edits(arguments))
        # With no old text, some agents write the whole file.
        use = Use.EDIT if all(old for old, _, _ in edits) else Use.OVERWRITE
        must_exist = tool == "replace" and use is Use.EDIT
        uses = [FileUse(Target(path, use), edits=edits, must_exist=must_exist) for path in named]
        return uses or None
    return None


def _texts(value: object) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [each for each in values if each and isinstance(each, str)]


def _readings(text: str, folder: str, home: str) -> list[str]:
    """A tool may trim a name, expand it, or drop `a/..` before it follows the link `a`."""
    names = []
    for each in (text.partition("\0")[0], text.replace("\0", "")):
        names += [each] * (not each.startswith("~/"))
        names.append(re.sub(r"^(?:~|\$HOME|\$\{HOME\})(?=/|$)", lambda _: home, each.strip()))
        # Gemini takes `@name` and `file:///name`, and decodes `%2E` each time it resolves a path.
        names += [re.sub(r"^@[/\\]*|^file://[^/]*", "", each)] * each.startswith(("@", "file://"))
    joined = [posixpath.join(folder, each) for each in names]
    for _ in range(_MOST_DECODINGS):
        joined = list(dict.fromkeys([*joined, *map(_decoded, joined)]))
    return list(dict.fromkeys([*joined, *map(posixpath.normpath, joined)]))


def _decoded(path: str) -> str:
    def text_of(found: re.Match[str]) -> str:
        return bytes.fromhex(found[0].replace("%", "")).decode(errors="replace")

    return re.sub(r"(?:%[0-9a-fA-F]{2})+", text_of, path)


def _edits(arguments: Params) -> Iterator[Edit]:
    listed = arguments.get("edits")
    for each in listed if isinstance(listed, list) else [arguments]:
        match each:
            case (
                {"old_string": str(old), "new_string": str(new)}
                | {
                    "oldString": str(old),
                    "newString": str(new),
                }
                | {"oldText": str(old), "newText": str(new)}
            ):
                is_repeated = each.get("expected_replacements", 1) != 1
                many = map(each.get, ("replace_all", "replaceAll", "allow_multiple"))
                yield old, new, is_repeated or any(many)


def _patched(patch: str, cwd: str, home: str) -> Iterator[FileUse]:
    _, *parts = _PATCH_HEAD.split(patch)
    sections = list(zip(parts[::3], parts[1::3], parts[2::3], strict=True))
    for number, (verb, name, body) in enumerate(sections):
        next_verb, _, next_body = sections[number + 1] if sections[number + 1 :] else ("", "", "")
        for path in _readings(name.removesuffix("\r"), cwd, home):
            if verb == "Add File":
                text = "".join(re.findall(r"(?m)^\+(.*\n?)", body))
                yield FileUse(Target(path, Use.OVERWRITE), text)
            elif verb == "Move to":
                yield FileUse(Target(path, Use.OVERWRITE), is_moved=True)
            elif verb != "Update File":
                yield FileUse(Target(path, Use.DELETE))
            elif next_verb == "Move to":
                yield FileUse(Target(path, Use.EDIT), edits=tuple(_hunks(body + next_body)))
                yield FileUse(Target(path, Use.DELETE), is_moved=True)
            else:
                yield FileUse(Target(path, Use.EDIT), edits=tuple(_hunks(body)))


def _hunks(body: str) -> Iterator[Edit]:
    for hunk in re.split(r"(?m)^@@.*", body):
        old, new = ("".join(re.findall(rf"(?m)^[ {sign}](.*\n?)", hunk)) for sign in "-+")
        if old or new:
            yield old, new, False


def _looks(tool: str, arguments: Params, roots: list[str], home: str) -> list[FileUse] | None:
    fields = (*_GLOB_FIELDS, "pattern") if tool in LISTS else _GLOB_FIELDS
    globs = _unbraced([text for field in fields for text in _texts(arguments.get(field))])
    if globs is None:
        return None
    # A glob may lead out of the root, or single out a credential.
    targets = [
        Target(path, Use.LIST, is_glob="/.." in f"/{glob}" or "/.*" in f"/{glob}")
        for root in roots
        for glob in globs
        if not glob.startswith("!")
        for path in _readings(glob.replace("**/", "").replace("\\", ""), root, home)
    ]
    if tool in LISTS:
        targets += [Target(root, Use.LIST) for root in roots]
    else:
        search = _search(tool, arguments, globs)
        targets += [Target(root, Use.SEARCH, is_recursive=True, search=search) for root in roots]
    return [FileUse(target) for target in targets]


def _all_that_match(glob: str, cwd: str, home: str) -> Iterator[FileUse]:
    root, *rest = re.split(r"(?:^|(?<=/))[^/]*[*?\[(!\\]", glob, maxsplit=1)
    ending = re.search(r"\*\.[a-z0-9_]+$", glob)
    search = Search(None, includes=(ending[0],) if ending else ())
    for path in _readings("/" if ".." in "".join(rest) else root or ".", cwd, home):
        yield FileUse(
            Target(path, Use.SEARCH, is_recursive=True, follows_links=True, search=search)
        )


def _search(tool: str, arguments: Params, globs: list[str]) -> Search:
    pattern, is_gemini = arguments.get("pattern"), tool not in ("Grep", "grep")
    search = Search(
        (pattern,) if isinstance(pattern, str) and not arguments.get("multiline") else None,
        Flavour.FIXED if arguments.get("fixed_strings") else Flavour.PERL,
        ignores_case=is_gemini or bool(arguments.get("-i")),
        names_only=arguments.get("output_mode") in ("files_with_matches", "count"),
        # Gemini falls back on plain grep. The others run ripgrep, on hidden files too.
        skips_ignored=not is_gemini,
    )
    # Claude Code splits a glob at spaces and commas.
    names = [each.rpartition("/")[2] for glob in globs for each in re.split(r"[\s,]+", glob)]
    if any(re.search(r"[!^\\]", glob) for glob in globs) or not all(names):
        return replace(search, includes=("*",))
    names = names or RIPGREP_TYPES.get(str(arguments.get("type")), "").split()
    return replace(search, includes=tuple(names))


def _unbraced(globs: list[str]) -> list[str] | None:
    """None if there are too many."""
    done: list[str] = []
    while globs and len(done) + len(globs) <= _MOST_GLOBS and len(globs[-1]) < 1000:
        glob = globs.pop()
        if group := re.search(r"\{([^{}]*)\}", glob):
            globs += [glob[: group.start()] + c + glob[group.end() :] for c in group[1].split(",")]
        else:
            done.append(glob)
    return None if globs else done
