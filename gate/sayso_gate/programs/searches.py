"""Programs that search files, by their content or by their names."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sayso_gate.programs.arguments import Argument
from sayso_gate.programs.call import HERE, Call, Outcome, Reader, Wrapped, by_name
from sayso_gate.programs.options import Given, is_option
from sayso_gate.programs.step import Flavour, Kind, Search, Use
from sayso_gate.programs.syntax import Unreadable
from sayso_gate.shell import Words

# What grep, ripgrep and `git grep` have in common.
MATCHING = (
    "-acFHhilnoPqvw -eABCm= -f=< --regexp= --ignore-case --invert-match --word-regexp --count "
    "--fixed-strings --files-with-matches --files-without-match --line-number --only-matching "
    "--quiet --text --context= --after-context= --before-context= --max-count= --null"
)
_GREP = (
    f"{MATCHING} -# -bEGILrRsTUxzZ --extended-regexp --basic-regexp --perl-regexp --recursive "
    "--line-regexp --no-filename --with-filename --no-messages --line-buffered --color? --colour? "
    "--include= --exclude= --exclude-dir= --binary-files= --no-group-separator --version --help "
    "--byte-offset --initial-tab --silent --no-ignore-case"
)
_RIPGREP = (
    f"{MATCHING} -0.bILNpsSuUVx -gtTMjrd= --glob= --iglob= --type= --type-not= --files --hidden "
    "--no-ignore --no-ignore-vcs --no-heading --heading --smart-case --case-sensitive --follow "
    "--multiline --multiline-dotall --pcre2 --line-regexp --no-filename --with-filename --json "
    "--no-line-number --no-messages --color= --column --vimgrep --count-matches --stats --trim "
    "--max-columns= --max-columns-preview --max-depth= --max-filesize= --sort= --sortr= --replace= "
    "--passthru --pretty --line-buffered --type-list --no-config --threads= --version --help "
    "--byte-offset --engine= --no-require-git --include-zero --context-separator= "
    "--no-context-separator --no-column --no-follow --no-hidden --no-text --one-file-system "
    "--colors= --field-match-separator= --sort-files --maxdepth="
)
_FLAVOURS = by_name(
    {
        "-F --fixed-strings": Flavour.FIXED,
        "-G --basic-regexp": Flavour.BASIC,
        "-E --extended-regexp": Flavour.EXTENDED,
        "-P --perl-regexp --pcre2": Flavour.PERL,
    }
)
_NAMES_ONLY = "-l -q -c --files-with-matches --files-without-match --quiet --count --count-matches"
# The commonest of ripgrep's types. Any other is taken to match every file.
RIPGREP_TYPES = by_name(
    {
        "py python": "*.py *.pyi",
        "js": "*.js *.jsx *.vue *.cjs *.mjs",
        "ts typescript": "*.ts *.tsx *.cts *.mts",
        "go": "*.go",
        "rust": "*.rs",
        "java": "*.java *.jsp *.jspx *.properties",
        "css": "*.css *.scss",
        "html": "*.htm *.html *.ejs",
        "yaml": "*.yaml *.yml",
    }
)


def matching(given: Given, flavour: Flavour) -> tuple[Search, list[Argument]]:
    """Which lines a search shows, and the operands that are left once it has its pattern."""
    patterns, paths = given.values("-e --regexp"), given.operands
    if not patterns and not given.has("-f"):
        patterns, paths = paths[:1], paths[1:]
    # The further words that it may become would be files.
    if any(each.pattern or each.may_split or each.found_by for each in patterns):
        raise Unreadable
    flavours = {_FLAVOURS[name] for name, _ in given.options if name in _FLAVOURS}
    shows_any_line = (
        # Read as text, the gate's own record of this very search would match it.
        given.has("-v -f -a --invert-match --text")
        or "text" in given.texts("--binary-files")
        or len(flavours) > 1
        or not all(each.is_known for each in patterns)
    )
    names_only = given.has(_NAMES_ONLY)
    if shows_any_line:
        return Search(None, names_only=names_only), paths
    search = Search(
        tuple(line for each in patterns for line in each.text.split("\n")),
        flavours.pop() if flavours else flavour,
        ignores_case=given.has("-i -S --ignore-case --smart-case"),
        whole_words=given.has("-w --word-regexp") and not given.has("-x --line-regexp"),
        names_only=names_only,
    )
    return search, paths


def _grep(call: Call) -> Kind:
    given = call.read(_GREP)
    flavour = {"egrep": Flavour.EXTENDED, "fgrep": Flavour.FIXED}.get(call.program, Flavour.BASIC)
    search, paths = matching(given, flavour)
    if given.has("-z"):  # a whole file is then one line
        search = replace(search, patterns=None)
    includes, excludes = given.values("--include"), given.values("--exclude")
    # With both, the order decides, and a file that matches neither may be searched.
    if not excludes:
        search = replace(search, includes=_own_names(includes, all_or_none=True))
    elif not includes:
        search = replace(search, excludes=_own_names(excludes))
    search = replace(search, excluded_folders=_own_names(given.values("--exclude-dir")))
    is_recursive = given.has("-r -R --recursive")
    paths = _or_here(paths, is_recursive)
    call.uses(
        paths, Use.SEARCH, is_recursive=is_recursive, follows_links=given.has("-R"), search=search
    )
    _note_listing(call, given, paths, search)
    return Kind.READS


def _ripgrep(call: Call) -> Kind:
    if any(re.match(r"-[A-Za-z]+=", text) for text in call.texts):  # it drops that `=`
        raise Unreadable
    given = call.read(_RIPGREP)
    if given.has("-V --version --help --type-list"):
        return Kind.READS
    if given.has("--files"):
        paths = given.operands or [HERE]
        call.uses(paths, Use.LIST, is_recursive=True)
        call.lists = [replace(path, found_by=_ripgrep_files(given, Search(None))) for path in paths]
        return Kind.READS
    search, paths = matching(given, Flavour.PERL)
    if given.has("-U --multiline --passthru"):
        search = replace(search, patterns=None)
    search = _ripgrep_files(
        given, replace(search, names_only=search.names_only and not given.has("--json"))
    )
    paths = _or_here(paths, not call.has_input or given.has("-f --file"))
    follows_links = given.has("-L --follow")
    call.uses(paths, Use.SEARCH, is_recursive=True, follows_links=follows_links, search=search)
    _note_listing(call, given, paths, search)
    return Kind.READS


def _or_here(paths: list[Argument], is_default: bool) -> list[Argument]:
    """Another command may find no names to pass on."""
    named = [path for path in paths if path.text != "-"]
    return named + [HERE] * (is_default and all(path.is_split for path in named))


def _ripgrep_files(given: Given, search: Search) -> Search:
    globs = given.values("-g --glob --iglob")
    wanted = [each for each in globs if not each.text.startswith("!")]
    unwanted = [each.after(1) for each in globs if each.text.startswith("!") and each.is_literal]
    types = [RIPGREP_TYPES.get(each.text, "*") for each in given.values("-t --type")]
    names = [Argument(name) for each in wanted for name in _last_parts(each)]
    names += [Argument(name) for each in types for name in each.split()]
    # A glob that names a file brings it in, though it is hidden, ignored or excluded earlier.
    includes = ("*",) if given.has("--iglob") else _own_names(names, all_or_none=True)
    is_overridden = bool(wanted) and globs[-len(unwanted) :] != [
        g for g in globs if g not in wanted
    ]
    excludes = () if is_overridden else _own_names(unwanted)
    unrestricted = len(given.values("-u"))
    # A glob such as `*` also brings in hidden and ignored folders.
    opens_folders = any(not re.search(r"\.[\w{},]+$", each.text) for each in wanted)
    return replace(
        search,
        includes=includes,
        excludes=excludes,
        excluded_folders=excludes,
        skips_hidden=not (given.has("-. --hidden") or unrestricted > 1 or opens_folders),
        skips_ignored=not (given.has("--no-ignore --no-ignore-vcs -u") or opens_folders),
    )


def _last_parts(glob: Argument) -> list[str]:
    """Globs of a file's own name that between them match all that ripgrep's glob does."""
    name = glob.text.rpartition("/")[2]
    if found := re.fullmatch(r"([^{}]*+)\{([^{}]{1,200})\}([^{}]*+)", name[:300]):
        return [f"{found[1]}{choice}{found[3]}" for choice in found[2].split(",")]
    return [name if glob.is_known and name and not re.search(r"[{}\\\[\]]", name) else "*"]


def _own_names(globs: Sequence[Argument], *, all_or_none: bool = False) -> Words:
    """Those that every program matches against a file's own name, as `fnmatch` does."""
    plain = [
        each.text
        for each in globs
        if re.fullmatch(r"[\w.*?+@-]+", each.text) and (all_or_none or not each.pattern)
    ]
    return ("*",) if all_or_none and len(plain) < len(globs) else tuple(plain)


def _note_listing(call: Call, given: Given, paths: list[Argument], search: Search) -> None:
    if paths and given.has("-l --files-with-matches"):
        call.lists = [replace(path, found_by=search) for path in paths]
    elif not paths and all(name in ("-v", "-i", "-E", "-F", "-e") for name, _ in given.options):
        call.lists = call.piped


_MOST_TESTS = 100
_FIND_ALONE = {
    *("-print", "-print0", "-prune", "-quit", "-empty", "-depth", "-xdev", "-mount", "-ls"),
    *("-true", "-daystart", "-noleaf", "-nouser", "-nogroup"),
    *("-false", "-readable", "-writable", "-executable", "-a", "-and", "-o", "-or", "-not", "!"),
    *("(", ")"),
}
_FIND_WITH_VALUE = {
    *("-name", "-iname", "-path", "-ipath", "-wholename", "-regex", "-iregex", "-regextype"),
    *("-type", "-xtype", "-lname", "-maxdepth", "-mindepth", "-size", "-perm", "-user", "-group"),
    *("-mtime", "-mmin", "-ctime", "-cmin", "-atime", "-amin", "-newer", "-newermt", "-links"),
    *("-printf", "-iwholename", "-cnewer", "-newerct", "-samefile", "-inum", "-uid", "-gid"),
}


def _find(call: Call) -> Outcome:
    rest = list(call.arguments)
    if any(each.may_split or each.may_be_option for each in rest):
        raise Unreadable
    while rest and rest[0].text in ("-P", "-E"):
        del rest[0]
    count = next((n for n, a in enumerate(rest) if is_option(a) or a.text in "!("), len(rest))
    roots = rest[:count] or [HERE]
    call.uses(roots, Use.LIST, is_recursive=True)
    words = iter(rest[count:])
    tests: list[tuple[str, Argument]] = []
    for word in words:
        if word.text in _FIND_WITH_VALUE:
            tests.append((word.text, next(words, Argument(""))))
        elif word.text in _FIND_ALONE:
            tests.append((word.text, word))
        elif word.text == "-delete":
            return Kind.DISCARDS
        elif word.text == "-exec":
            return _for_each_found(_found(roots, tests), words)
        else:
            raise Unreadable
    if not any(name in ("-printf", "-ls") for name, _ in tests):
        call.lists = _found(roots, tests)
    return Kind.READS


def _found(roots: list[Argument], tests: list[tuple[str, Argument]]) -> list[Argument]:
    is_plain = len(tests) < _MOST_TESTS and not any(n.startswith("-print") for n, _ in tests[:-1])
    names = _required_names(iter(tests)) if is_plain else []
    search = Search(None, includes=_own_names(names, all_or_none=True))
    return [replace(root, found_by=search) for root in roots]


def _required_names(tests: Iterator[tuple[str, Argument]]) -> list[Argument]:
    """Up to the closing bracket, the `-name`s of which a file must fit one. Empty for any file."""
    choices: list[list[Argument]] = [[]]
    before = ""
    for test, value in tests:
        if test == ")":
            break
        if test in ("-o", "-or"):
            choices.append([])
        names = _required_names(tests) if test == "(" else [value] * (test == "-name")
        if before not in ("!", "-not"):
            choices[-1] = choices[-1] or names
        before = test
    return [name for names in choices for name in names] if all(choices) else []


def _for_each_found(found: list[Argument], words: Iterator[Argument]) -> Wrapped:
    command: list[Argument] = []
    for word in words:
        if word.text == ";" or (word.text == "+" and command[-1:] == found[-1:]):
            break
        if "{}" in word.text and word.text != "{}":
            raise Unreadable
        command += found if word.text == "{}" else [word]
    if any(word.text not in ("-print", "-ls") for word in words):
        raise Unreadable
    return Wrapped(command)


def _fd(call: Call) -> Kind:
    given = call.read(
        "-01aFgHiIlpsu -deEtSc= --hidden --no-ignore --glob --fixed-strings --ignore-case --type= "
        "--extension= --exclude= --max-depth= --min-depth= --full-path --absolute-path --color= "
        "--changed-within= --max-results= --size= --print0 --version --help"
    )
    call.uses(given.operands[1:] or [HERE], Use.LIST, is_recursive=True)
    return Kind.READS


PROGRAMS: dict[str, Reader] = by_name(
    {"grep egrep fgrep": _grep, "rg": _ripgrep, "find": _find, "fd fdfind": _fd}
)
