"""One call of a program, and the notes that are taken as its arguments are read."""

import glob
import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from sayso_gate.programs.arguments import ANY_TEXT, Argument
from sayso_gate.programs.options import Given, read_options
from sayso_gate.programs.step import Kind, Search, Target, Use
from sayso_gate.programs.syntax import Unreadable
from sayso_gate.shell import Words

T = TypeVar("T")

LONGEST_PATH = 4096
HERE = Argument(".")
PIPE = Argument("/dev/stdin")  # also stands for the name that `<(…)` gives
# These stand for the names that mktemp makes up.
_MADE_UP = "/tmp/mktemp-"
NEW_FOLDER, NEW_FILE = f"{_MADE_UP}folder", f"{_MADE_UP}file"
# On macOS, a template with an ending may fail. With its space, this is read only inside quotes.
NEW_FILE_OR_NOTHING = f"{_MADE_UP}file or nothing"

_NO_FILES = ("", "/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr")
_WRITES = (Use.CREATE, Use.EDIT, Use.OVERWRITE)
_UP_FROM_A_GLOB = re.compile(r"^[^*?\[]*+.+/\.\.(/|$)", re.DOTALL)
_MAY_BE_PATH = re.compile(r"(?:-[\w-]+=|\w+=)?@?([^\s-][^\s]*)")


@dataclass
class Call:
    program: str
    arguments: Sequence[Argument]
    folders: Words
    piped: Sequence[Argument] = ()  # the files whose names it is piped, if that is all it is piped
    targets: list[Target] = field(default_factory=list)
    has_input: bool = False  # from a pipe
    prefixes: list[Words] = field(default_factory=list)
    family: str = ""
    runs_git: bool = False
    runs_hooks: bool = False
    shows_remotes: bool = False
    prints: Argument = ANY_TEXT
    lists: Sequence[Argument] = ()  # the files whose names it prints, if that is all it prints

    @property
    def texts(self) -> Words:
        return tuple(argument.text for argument in self.arguments)

    @property
    def listed(self) -> list[Argument]:
        """Those files, as another command gets them from its output."""
        return [replace(each, is_split=True) for each in self.lists]

    def read(self, options: str, *, stops: bool = False) -> Given:
        given = read_options(self.arguments, options, stops=stops)
        for direction, file in given.files:
            if file.text != "-":
                self.uses([file], Use.READ if direction == "<" else Use.OVERWRITE)
        return given

    def uses(
        self,
        paths: Iterable[Argument],
        use: Use,
        *,
        is_recursive: bool = False,
        follows_links: bool = False,
        search: Search | None = None,
    ) -> list[Target]:
        found = []
        for path in paths:
            if not path.is_known or len(path.text) > LONGEST_PATH:
                raise Unreadable
            # The first writes to the file that is being read. The line may yet make the second's.
            if (path.text == PIPE.text and use in _WRITES) or _UP_FROM_A_GLOB.search(
                path.pattern or ""
            ):
                raise Unreadable
            if path.text in _NO_FILES:
                continue
            target = Target("", use, bool(path.pattern), is_recursive, follows_links, search)
            if path.found_by:
                target = _of_each_found(target, path.found_by)
            found += [replace(target, path=each) for each in self._absolute(path)]
        if any(_leaves_what_is_made_up(each.path) for each in found):
            raise Unreadable
        self.targets += found
        return found

    def mentions(self, arguments: Iterable[Argument]) -> None:
        """Notes each word that a program may take for a path."""
        for argument in arguments:
            found = _MAY_BE_PATH.fullmatch(argument.text[:LONGEST_PATH])
            if found and argument.is_known and "://" not in argument.text:
                path = argument.after(found.start(1)) if found.start(1) else argument
                self.uses([path], Use.MENTION)

    def enter(self, folder: Argument) -> None:
        self.uses([folder], Use.LIST)
        self.folders = tuple(dict.fromkeys(self._absolute(Argument(folder.literal))))

    def offer(self, *prefix: str) -> None:
        self.prefixes.append((self.program, *prefix))

    def _absolute(self, path: Argument) -> list[str]:
        if path.text.startswith("/"):
            return [path.pattern or path.text]
        if path.pattern:
            return [posixpath.join(glob.escape(folder), path.pattern) for folder in self.folders]
        if path.text == ".":
            return list(self.folders)
        return [posixpath.join(folder, path.text) for folder in self.folders]


def _leaves_what_is_made_up(path: str) -> bool:
    is_inside = f"{path}/".startswith(f"{NEW_FOLDER}/") and ".." not in path
    return _MADE_UP in path and not is_inside and path not in (NEW_FILE, NEW_FILE_OR_NOTHING)


def _of_each_found(target: Target, found_by: Search) -> Target:
    if target.use not in (Use.READ, Use.SEARCH):
        return replace(target, is_recursive=True)
    search = replace(
        target.search or Search(None),
        includes=() if target.is_recursive else found_by.includes,
        excludes=(),
        excluded_folders=(),
        skips_hidden=False,
        skips_ignored=False,
    )
    # A link that was found is followed once it is named.
    return replace(target, use=Use.SEARCH, is_recursive=True, follows_links=True, search=search)


@dataclass(frozen=True)
class Wrapped:
    """The program runs another command."""

    words: Sequence[Argument]
    at_least: Kind = Kind.READS
    lead: Words = ()  # what an offer names ahead of that command, such as `uv run`
    variables: Sequence[tuple[str, Argument]] = ()


@dataclass(frozen=True)
class Script:
    """The program is a shell that runs this line."""

    line: str


Outcome = Kind | Wrapped | Script
Reader = Callable[[Call], Outcome]


def by_name(table: dict[str, T]) -> dict[str, T]:
    """A table whose keys each list several names, with a key for each name."""
    return {name: value for names, value in table.items() for name in names.split()}
