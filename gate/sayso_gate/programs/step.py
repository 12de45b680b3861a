"""One command of a shell line, and what it does."""

from dataclasses import dataclass
from enum import StrEnum

from sayso_gate.shell import Words


class Kind(StrEnum):
    """What a step does, apart from its paths. The kinds run from the mildest to the gravest."""

    READS = "only reads"
    CHANGES_FILES = "changes the files that it names"
    LOCAL_GIT = "changes the repository and loses nothing"
    TESTS = "runs the project's tests, builds or checks"

    SPLITS_NAMES = "is given file names in a way that splits one with a space in two"
    MOVES_CHECKOUT = "changes which files are checked out"
    NETWORK_READ = "reads from the network"
    PROJECT_CODE = "runs the project's code"
    UNKNOWN = "runs a program that sayso does not know"

    # No offer covers these.
    UNREADABLE = "does something that sayso cannot work out"
    INLINE_CODE = "runs code that is written in the command"
    SETTINGS = "changes settings, or acts outside the project"
    INSTALL = "installs software"
    DISCARDS = "discards work"
    NETWORK_WRITE = "writes to the network"
    PUSH = "pushes or publishes"
    CREDENTIAL = "may show or use a credential"
    SAYSOD = "runs saysod"

    @property
    def can_be_offered(self) -> bool:
        return _GRAVITY[self] < _GRAVITY[Kind.UNREADABLE]


_GRAVITY = {kind: position for position, kind in enumerate(Kind)}


def gravest(*kinds: Kind) -> Kind:
    return max(kinds, key=_GRAVITY.__getitem__)


class Use(StrEnum):
    LIST = "list"  # shows names, sizes or dates, and no content
    READ = "read"  # shows or copies the content
    SEARCH = "search"  # shows the lines that match
    HISTORY = "history"  # shows the content of what git tracks there, or once tracked
    STAGE = "stage"  # puts the content where git can show it
    CREATE = "create"  # makes it if it is missing, and loses nothing
    EDIT = "edit"  # adds to the content, or changes part of it
    OVERWRITE = "overwrite"
    DELETE = "delete"
    RUN = "run"  # a script or a program
    MENTION = "mention"  # a word that may be a path, given to a program that may do anything


class Flavour(StrEnum):
    FIXED = "fixed"
    BASIC = "basic"
    EXTENDED = "extended"
    PERL = "perl"  # also ripgrep's own syntax, which is close to a subset of it


@dataclass(frozen=True)
class Search:
    """Which lines of which files are shown. In doubt, it describes more than the real search."""

    patterns: Words | None  # None if any line may be shown, as with `-v`
    flavour: Flavour = Flavour.BASIC
    ignores_case: bool = False
    whole_words: bool = False
    names_only: bool = False  # it shows only whether, or how often, a file matches
    includes: Words = ()  # globs of a file's own name; if there are any, it must match one
    excludes: Words = ()  # globs of a file's own name
    excluded_folders: Words = ()  # globs of a folder's own name
    skips_hidden: bool = False  # unless a file matches `includes`
    skips_ignored: bool = False  # likewise, for what .gitignore lists
    tracked_only: bool = False


@dataclass(frozen=True)
class Target:
    path: str  # absolute, with its links and `..` as they were written
    use: Use
    is_glob: bool = False  # then `path` is in the syntax of Python's `glob`
    is_recursive: bool = False  # if it is a folder, the use reaches all that is under it
    follows_links: bool = False  # also those that it finds under a folder
    search: Search | None = None
    # What is copied or moved here. If `path` is a folder, each lands in it under its own name.
    sources: tuple["Target", ...] = ()
    cuts: str = ""  # text that an edit takes out


@dataclass(frozen=True)
class Step:
    words: Words  # for a person to read; less wrappers such as `timeout 60`
    kind: Kind
    folders: Words = ()  # each that it may run in
    targets: tuple[Target, ...] = ()
    # What an offer may cover, narrowest first. A grant covers a step that lists the same prefix.
    prefixes: tuple[Words, ...] = ()
    family: str = ""  # a still wider offer, in words that follow "may"
    runs_git: bool = False  # so the settings of the repository at `folders` take effect
    runs_hooks: bool = False  # that repository's
    shows_remotes: bool = False  # their addresses, which may hold a token
