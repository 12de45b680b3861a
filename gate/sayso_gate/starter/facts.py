"""What the gate asks the hook about a call's files, and what the hook answers."""

from hashlib import sha256

import msgspec
from msgspec import Struct, json

from sayso_gate.action import Params
from sayso_gate.programs.step import Search, Step, Target
from sayso_gate.starter.expressions import as_python
from sayso_gate.starter.tools import FileUse

Question = dict[str, object]


class Lost(Struct, frozen=True):
    """Text of which this file has the only copy."""

    lines: int
    size: int
    start: str = ""


class Script(Struct, frozen=True):
    sha256: str
    size: int
    text: str | None = None  # its start, unless it is binary or a credential


class Place(Struct, frozen=True):
    """A file or a folder. It holds little that changes from call to call, so grants still fit."""

    path: str  # with its links resolved
    is_folder: bool = False
    project: str = ""  # the one that it is in, or in a worktree of
    is_scratch: bool = False  # in the temp folder, and new or made by the agent
    folders: tuple[str, ...] = ()  # outside: those around it that hold no credential
    is_elsewhere: bool = False  # such as /proc/self, which differs for each process
    is_option: bool = False  # a glob could pass its name as a command's option
    # Each of these is the name, its own or another, by which it is of that kind.
    credential: str = ""
    steering: str = ""
    runs_later: str = ""
    # For a change
    loaded_by: str = ""
    named_in: str = ""
    is_hard_link: bool = False
    lost: Lost | None = None
    is_own: bool = False  # the agent wrote all that it holds
    # For a search, or for git: the credential files of which something would be shown
    shows: tuple[str, ...] = ()
    script: Script | None = None
    # For a folder that git runs in
    is_bare: bool = False
    foreign_git: str = ""  # another repository, whose settings name programs
    has_hooks: bool = False


class Facts(Struct, frozen=True):
    home: str = "/"
    answers: dict[str, list[Place]] = {}
    has_cdpath: bool = False

    @classmethod
    def of(cls, params: Params) -> "Facts":
        try:
            return msgspec.convert(params.get("facts"), cls)
        except msgspec.ValidationError:
            return cls()

    def answer(self, question: Question) -> list[Place] | None:
        return self.answers.get(key_of(question))


def key_of(question: Question) -> str:
    return sha256(json.encode(question)).hexdigest()[:16]


def about_file(use: FileUse) -> Question:
    target = use.target
    question = _about(target) | _set(
        is_recursive=target.is_recursive,
        follows_links=target.follows_links,
        search=target.search and _about_search(target.search),
        sources=[_about(source) for source in target.sources],
        edits=use.edits,
        is_moved=use.is_moved,
        must_exist=use.must_exist,
        is_whole_repository=use.is_whole_repository,
        history=use.history,
    )
    return question if use.text is None else question | {"text": use.text}


def about_folder(folder: str, step: Step) -> Question:
    git = _set(runs_git=step.runs_git, runs_hooks=step.runs_hooks, shows_remotes=step.shows_remotes)
    return {"use": "work", "path": folder} | git


def _about(target: Target) -> Question:
    return _set(use=target.use.value, path=target.path, is_glob=target.is_glob)


def _about_search(search: Search) -> Question:
    reach = _set(
        names_only=search.names_only,
        includes=search.includes,
        excludes=search.excludes,
        excluded_folders=search.excluded_folders,
        skips_hidden=search.skips_hidden,
        skips_ignored=search.skips_ignored,
        tracked_only=search.tracked_only,
    )
    return reach | {"pattern": as_python(search) or ""}


def _set(**fields: object) -> Question:
    return {name: value for name, value in fields.items() if value}
