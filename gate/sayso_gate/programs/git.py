"""git's subcommands.

No option that is listed here runs a program or names a repository's address. What the repository's
own settings and hooks would run is for the caller to find out.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from sayso_gate.programs import files, searches
from sayso_gate.programs.arguments import ONE_NAME, Argument
from sayso_gate.programs.call import HERE, Call, by_name
from sayso_gate.programs.options import Given
from sayso_gate.programs.step import Flavour, Kind, Search, Use
from sayso_gate.programs.syntax import Unreadable

_HARMLESS_SETTING = re.compile(
    r"(color\.\w+|core\.quotepath|advice\.\w+|commit\.gpgsign|diff\.(renames|noprefix))=\w+|core\.pager=cat"
    r"|core\.editor=true|user\.(name|email)=.*",
    re.IGNORECASE,
)
# Other settings may hold a token, as a header or in an address.
_NO_SECRET_SETTING = re.compile(
    r"(user\.(name|email)|(core|init|pull|push|branch|color|commit|merge|diff|extensions)\.[\w./-]+)",
    re.I,
)
_SUMMARIES = "--stat --shortstat --numstat --name-only --name-status --summary --dirstat --raw"
_PATCHES = "-p -u -U -L -c -W --patch --unified --cc --word-diff --color-words --check -S -G"
_DIFF = (
    "-abpRsuwWz -UMCB? -SG= --stat? --shortstat --numstat --name-only --name-status --summary "
    "--dirstat? --raw --patch --no-patch --unified? --check --quiet --exit-code --color? "
    "--no-color --word-diff? --color-words? --color-moved? --diff-filter= --find-renames? "
    "--no-renames --ignore-all-space --ignore-space-change --ignore-blank-lines "
    "--ignore-space-at-eol --minimal --patience --histogram --no-ext-diff --no-textconv "
    "--no-prefix --relative? --submodule? --ignore-submodules? --compact-summary "
    "--function-context --binary --full-index --abbrev? --stat-width= --stat-count= "
    "--word-diff-regex= --ignore-cr-at-eol --find-copies? --diff-algorithm= --text "
    "--indent-heuristic --no-indent-heuristic --pickaxe-regex --pickaxe-all --inter-hunk-context= "
    "--ignore-matching-lines= --src-prefix= --dst-prefix= --default-prefix --no-color-moved "
    "--color-moved-ws= --stat-name-width= --stat-graph-width= --irreversible-delete"
)
_COMMITS = (
    "-# -iEFg -n= --max-count= --skip= --oneline --graph --decorate? --no-decorate --all "
    "--branches? --tags? --remotes? --since= --after= --until= --before= --author= --committer= "
    "--grep= --all-match --invert-grep --regexp-ignore-case --merges --no-merges --first-parent "
    "--reverse --format? --pretty? --date= --abbrev-commit --no-abbrev --left-right --left-only "
    "--right-only --cherry --cherry-pick --cherry-mark --ancestry-path --topo-order --date-order "
    "--follow --not --parents --boundary --source --full-history --simplify-by-decoration "
    "--no-walk --count --relative-date --no-notes --author-date-order --exclude= --walk-reflogs "
    "--min-parents= --max-parents= --extended-regexp --perl-regexp --fixed-strings --use-mailmap "
    "--no-abbrev-commit --simplify-merges --children --decorate-refs= --no-show-signature"
)
_REFS = (
    "--contains? --no-contains? --merged? --no-merged? --points-at= --sort= --format= --color? "
    "--no-color --column? --no-column --ignore-case --abbrev? --no-abbrev --omit-empty"
)
_RESUMING = "--continue --abort --skip --quit"
_MERGING = f"{_RESUMING} -nq -X= --no-edit --no-commit --no-verify --signoff --quiet --no-gpg-sign"
_FETCHING = "-pqtv --all --prune --tags --no-tags --quiet --verbose --depth= --unshallow --dry-run"
_IN_DOT_FOLDER = re.compile(r"/\.(?!\.?/|(?:work)?trees/|\w+/worktrees/)")
_IS_LOADED_FROM = re.compile(r"(?i)/(s?bin|library|node_modules|venv|site-packages)(/|$)")
_OBJECT_ID = re.compile(r"[0-9a-fA-F]{4,64}(\^|$)")
_REMOTE = re.compile(r"\w[\w-]*")
_REPLACES_REFS = re.compile(r"^\+|\*|:refs/(?!heads/|remotes/)")  # with --prune, a glob deletes
_RAW_OBJECT = re.compile(r"%\(\*?raw")  # a tag can name any file's content
_FILE_NAME = re.compile(r"^[.:/]|[*?\[]|/$|\.(?!x$)[A-Za-z]\w{0,9}$")


def read(call: Call) -> Kind:
    call.runs_git = True
    given = call.read("-P -Cc= --no-pager --no-optional-locks --version --help", stops=True)
    for folder in given.values("-C"):
        call.enter(folder)
    if not given.operands:
        return Kind.READS
    verb, *call.arguments = given.operands
    # An alias, or a program named `git-…`, could be anything.
    known = _VERBS.get(verb.literal, Kind.UNREADABLE)
    if isinstance(known, Kind):
        return known
    if given.has("--help") or not all(map(_HARMLESS_SETTING.fullmatch, given.texts("-c"))):
        raise Unreadable
    if call.texts == ("--help",):
        return Kind.READS
    if any(each.found_by for each in call.arguments):  # a file's name could be read as a commit
        raise Unreadable
    if any(map(_RAW_OBJECT.search, call.texts)):
        raise Unreadable
    kind = known(call)
    if kind is Kind.MOVES_CHECKOUT and verb.text not in ("worktree", "bisect"):
        call.family = "switch, merge, rebase, pull, cherry-pick, revert and stash with git"
    # Even a new branch runs a hook, `reference-transaction`.
    call.runs_hooks = kind is not Kind.READS and verb.text not in ("add", "rm", "mv")
    if not call.prefixes:
        call.offer(verb.text)
    return kind


@dataclass(frozen=True)
class _Verb:
    kind: Kind
    options: str = ""
    discards_with: str = ""

    def __call__(self, call: Call) -> Kind:
        given = call.read(f"{self.options} {self.discards_with}")
        return Kind.DISCARDS if given.has(self.discards_with) else self.kind


def _pathspecs(call: Call, specs: Sequence[Argument], use: Use) -> None:
    """git matches a glob itself, at any depth, and a name that starts with `:` is a pattern."""
    for spec in specs:
        if spec.text.startswith((":!", ":^", ":(exclude)")):
            continue
        if spec.text.startswith(":") or not spec.is_known:
            _whole_repository(call, use)
        elif found := re.search(r"[*?\[\\]", spec.text):
            folder = Argument(spec.text[: found.start()].rpartition("/")[0] or ".")
            if spec.text.startswith("/") and folder == HERE:
                raise Unreadable
            call.uses([folder], use, is_recursive=True)
        else:
            call.uses([spec], use, is_recursive=True)
    if all(spec.text.startswith(":") for spec in specs):
        _whole_repository(call, use)


def _whole_repository(call: Call, use: Use) -> None:
    call.uses([HERE], use, is_recursive=True)


def _may_name_a_file(call: Call, revisions: Sequence[Argument]) -> None:
    """An id may be that of a file's content, which no summary and no path holds back."""
    if any(_OBJECT_ID.match(each.text) for each in revisions):
        _whole_repository(call, Use.HISTORY)


def _shown(call: Call, given: Given, *, shows_content: bool, opens_trees: bool = False) -> None:
    """Before `--`, a word may be a commit, a path, or a file in a commit as in `HEAD:path`."""
    count = len(given.operands) if given.before_dashes is None else given.before_dashes
    unsure, paths = given.operands[:count], given.operands[count:]
    in_commits = [each for each in unsure if ":" in each.text]
    for each in in_commits:
        path = re.sub(r"^(:[0-3](?=:))?[^:]*:", "", each.text)
        if not each.is_known or "{" in each.text or (opens_trees and shows_content):
            _whole_repository(call, Use.HISTORY)
        call.uses([Argument(path or ".")], Use.HISTORY)
    # Given a path outside the repository, `git diff` compares any two files.
    outside = [e for e in given.operands if e.text.startswith("/") or ".." in e.text.split("/")]
    call.uses(outside, Use.READ if shows_content else Use.LIST, is_recursive=True)
    if shows_content and (paths or not in_commits or len(in_commits) < len(unsure)):
        _pathspecs(call, paths if not given.has("--follow") else [], Use.HISTORY)
        call.uses([each for each in unsure if each.is_known and ":" not in each.text], Use.MENTION)


def _diff(call: Call) -> Kind:
    given = call.read(f"{_DIFF} --cached --staged --merge-base --no-index -r --no-commit-id --root")
    if given.has("--no-index"):
        call.uses(given.operands, Use.READ, is_recursive=True)
    else:
        _shown(call, given, shows_content=_shows_patch(given), opens_trees=True)
    if given.has("--name-only") and not any(map(_may_leave, given.operands)):
        call.lists = [replace(HERE, found_by=Search(None))]
    return Kind.READS


def _may_leave(spec: Argument) -> bool:
    return spec.text.startswith(("/", ":")) or ".." in spec.text.split("/")


def _shows_patch(given: Given) -> bool:
    is_summary = given.has(f"{_SUMMARIES} -s --no-patch --quiet")
    return not is_summary or given.has(f"{_PATCHES} --binary --function-context")


def _show(call: Call) -> Kind:
    given = call.read(f"{_DIFF} {_COMMITS} -cmq --cc")
    _may_name_a_file(call, given.operands)
    _shown(call, given, shows_content=_shows_patch(given))
    return Kind.READS


def _log(call: Call) -> Kind:
    given = call.read(f"{_DIFF} {_COMMITS} -cm -L= --cc")
    _shown(call, given, shows_content=given.has(f"{_PATCHES} --binary --function-context"))
    call.uses([Argument(each.rpartition(":")[2]) for each in given.texts("-L")], Use.HISTORY)
    if re.fullmatch(
        r"(-1|-n ?1) --(format|pretty)=(format:)?%[Hh]( \w[\w/.~^-]*)*", " ".join(call.texts)
    ):
        call.prints = ONE_NAME
    return Kind.READS


def _cat_file(call: Call) -> Kind:
    given = call.read("-pets")
    _shown(call, given, shows_content=not given.has("-e -t -s"))
    return Kind.READS


def _blame(call: Call) -> Kind:
    given = call.read("-bcefnlpstw -MC? -L= --porcelain --line-porcelain --date= --since=")
    call.uses(given.operands, Use.HISTORY)
    return Kind.READS


def _grep(call: Call) -> Kind:
    given = call.read(
        f"{searches.MATCHING} -# -EGILz --extended-regexp --perl-regexp --name-only --full-name "
        "--heading --break --color? --no-color --cached"
    )
    search, rest = searches.matching(given, Flavour.BASIC)
    dashes = given.before_dashes
    unsure = rest if dashes is None else rest[: max(dashes - len(given.operands) + len(rest), 0)]
    if unsure or given.has("--cached"):  # it may search a commit
        _may_name_a_file(call, unsure)
        searched = Given(operands=rest, before_dashes=len(unsure))
        _shown(call, searched, shows_content=True, opens_trees=True)
    else:
        search = replace(search, tracked_only=True)
        leaves = [each for each in rest if re.match(r"/|:[/(]|.*\.\.", each.text)]
        if leaves or not all(each.is_known for each in rest):
            _pathspecs(call, rest, Use.HISTORY)
        call.uses([HERE], Use.SEARCH, is_recursive=True, search=search)
    return Kind.READS


def _ls_files(call: Call) -> Kind:
    given = call.read(
        "-cdimostuvz -x= --cached --deleted --modified --others --ignored --stage --unmerged "
        "--exclude-standard --exclude= --error-unmatch --full-name --directory --eol"
    )
    if not any(map(_may_leave, given.operands)):
        names = tuple(each.text for each in given.operands)
        are_endings = all(re.fullmatch(r"\*\.\w+", each) for each in names)
        call.lists = [replace(HERE, found_by=Search(None, includes=names * are_endings))]
    return Kind.READS


def _rev_parse(call: Call) -> Kind:
    given = call.read(
        "-q --short? --abbrev-ref? --verify --quiet --symbolic-full-name --show-toplevel --git-dir "
        "--git-common-dir --absolute-git-dir --git-path= --show-prefix --show-cdup --path-format= "
        "--is-inside-work-tree --is-bare-repository --is-shallow-repository "
        "--show-superproject-working-tree"
    )
    names_a_commit = all(name in ("--short", "--verify") for name, _ in given.options)
    if names_a_commit and re.fullmatch(r"\w[\w/~^]*", " ".join(e.text for e in given.operands)):
        call.prints = ONE_NAME
    return Kind.READS


def _describe(call: Call) -> Kind:
    given = call.read(
        "--tags --all --always --long --dirty? --abbrev? --exact-match --contains --match= "
        "--name-only --first-parent --exclude="
    )
    if all(name in ("--tags", "--always", "--abbrev") for name, _ in given.options):
        call.prints = ONE_NAME
    return Kind.READS


def _merge_base(call: Call) -> Kind:
    call.read("--is-ancestor --fork-point")
    call.prints = ONE_NAME
    return Kind.READS


def _branch(call: Call) -> Kind:
    listing = f"-alr --list --all --remotes --show-current {_REFS}"
    forcing = "-DfMC --force"
    given = call.read(
        f"{listing} {forcing} -vqdmt -u= --verbose --delete --move --track --no-track "
        "--set-upstream-to= --unset-upstream"
    )
    if given.has("-D -f -M -C --force"):
        return Kind.DISCARDS
    if call.texts == ("--show-current",):
        call.prints = ONE_NAME
    changes = given.has("-d -m -u --delete --move --set-upstream-to --unset-upstream")
    lists = not given.operands or given.has("-l --list --contains --merged --no-merged")
    return Kind.READS if lists and not changes else Kind.LOCAL_GIT


def _tag(call: Call) -> Kind:
    given = call.read(f"-ladf -n? -m= -F=< --list --annotate --message= --delete --force {_REFS}")
    if given.has("-d -f --delete --force"):
        return Kind.DISCARDS
    if any(":" in each.text for each in given.operands):
        raise Unreadable
    _may_name_a_file(call, given.operands[1:])
    lists = not given.operands or given.has("-l -n --list --contains --merged --points-at")
    return Kind.READS if lists else Kind.LOCAL_GIT


def _add(call: Call) -> Kind:
    given = call.read(
        "-AfnNuv --all --update --force --dry-run --verbose --intent-to-add --renormalize"
    )
    _pathspecs(call, given.operands, Use.STAGE)
    if given.has("-f --force"):  # it also takes what git ignores
        _pathspecs(call, given.operands, Use.READ)
    return Kind.LOCAL_GIT


def _commit(call: Call) -> Kind:
    given = call.read(
        "-anqs -mC= -F=< --all --message= --file=< --amend --no-edit --allow-empty --no-verify "
        "--quiet --signoff --no-gpg-sign --author= --date= --fixup= --squash= --trailer= --only "
        "--reset-author --dry-run --allow-empty-message --cleanup= --gpg-sign? -S? --reuse-message="
    )
    if given.operands:
        _pathspecs(call, given.operands, Use.STAGE)
    return Kind.LOCAL_GIT


def _rm(call: Call) -> Kind:
    given = call.read("-fnqr --cached --force --quiet --dry-run --ignore-unmatch")
    if given.has("--cached"):
        return Kind.LOCAL_GIT
    if given.has("-f --force"):
        return Kind.DISCARDS
    # It refuses to remove a file that differs from its last commit, so nothing is lost.
    _pathspecs(call, given.operands, Use.EDIT)
    return Kind.LOCAL_GIT


def _mv(call: Call) -> Kind:
    files.transfer(call, call.read("-fkv").operands, moves=True)
    return Kind.LOCAL_GIT


def _reset(call: Call) -> Kind:
    given = call.read("-q --quiet --soft --mixed --hard --merge --keep")
    return Kind.DISCARDS if given.has("--hard --merge --keep") else Kind.LOCAL_GIT


def _restore(call: Call) -> Kind:
    given = call.read("-SWq -s= --staged --worktree --source= --ours --theirs --quiet")
    only_unstages = given.has("-S --staged") and not given.has("-W -s --worktree --source")
    return Kind.LOCAL_GIT if only_unstages else Kind.DISCARDS


def _checkout(call: Call) -> Kind:
    forcing = "-B -C -f -m -p --force --ours --theirs --discard-changes --merge --patch"
    given = call.read(f"-qtd -bc= --create= --quiet --track --no-track --detach {forcing}")
    if given.has(forcing) or given.before_dashes is not None or len(given.operands) > 1:
        return Kind.DISCARDS
    if given.has("-b -c --create"):
        is_from_here = all(each.text == "HEAD" for each in given.operands)
        return Kind.LOCAL_GIT if is_from_here else Kind.MOVES_CHECKOUT
    if call.texts == ("-",):  # the branch before
        return Kind.MOVES_CHECKOUT
    if any(_FILE_NAME.search(each.text) for each in given.operands):
        return Kind.DISCARDS
    # If it is a path and no branch, the changes to it are thrown away.
    call.uses(given.operands, Use.OVERWRITE, is_recursive=True)
    return Kind.MOVES_CHECKOUT


def _switch(call: Call) -> Kind:
    forcing = "-C -f -m --force --force-create --discard-changes --merge"
    given = call.read(f"-qtd -c= --create= --quiet --track --no-track --detach {forcing}")
    if given.has(forcing):
        return Kind.DISCARDS
    is_from_here = given.has("-c --create") and not given.operands
    return Kind.LOCAL_GIT if is_from_here else Kind.MOVES_CHECKOUT


def _from_remote(call: Call, options: str) -> Given:
    """The repository must be a remote that is already set up, and no branch may be replaced."""
    given = call.read(options)
    if given.operands and not _REMOTE.fullmatch(given.operands[0].literal):
        raise Unreadable
    if any(_REPLACES_REFS.search(each.text) or each.pattern for each in given.operands[1:]):
        raise Unreadable
    return given


def _fetch(call: Call) -> Kind:
    _from_remote(call, _FETCHING)
    return Kind.LOCAL_GIT


def _pull(call: Call) -> Kind:
    _from_remote(
        call, f"{_FETCHING} -r --rebase? --no-rebase --ff-only --ff --no-ff --no-edit --autostash"
    )
    return Kind.MOVES_CHECKOUT


def _ls_remote(call: Call) -> Kind:
    _from_remote(call, "-qt --heads --tags --refs --symref --exit-code --quiet")
    call.shows_remotes = True
    return Kind.READS


def _config(call: Call) -> Kind:
    given = call.read(
        "-l --get --get-all --global --local --list --show-origin --bool --get-regexp"
    )
    names = [each.literal for each in given.operands]
    names = names[names[:1] == ["get"] :]
    if len(names) > 1 and not given.has("--get --get-all --get-regexp"):
        return Kind.SETTINGS
    if len(names) == 1 and re.fullmatch(r"remote\.[\w-]+\.url", names[0]):
        call.shows_remotes = True
        return Kind.CREDENTIAL if given.has("--get-regexp") else Kind.READS
    is_plain = len(names) == 1 and _NO_SECRET_SETTING.fullmatch(names[0])
    return Kind.READS if is_plain and not given.has("--get-regexp") else Kind.CREDENTIAL


def _remote_addresses(call: Call) -> Kind:
    call.read("-vn --verbose --push --all")
    call.shows_remotes = True
    return Kind.READS


def _symbolic_ref(call: Call) -> Kind:
    operands = call.read("-q --short --quiet").operands
    return Kind.READS if len(operands) == 1 and operands[0].is_literal else Kind.UNREADABLE


def _add_worktree(call: Call) -> Kind:
    operands = call.read("-dq -b= --detach --quiet --track --no-track --orphan").operands
    call.mentions(operands[:1])
    # A worktree can be edited freely, so it must not lie where an agent keeps its settings.
    paths = (each.path for each in call.targets)
    if not all(each.is_literal for each in operands[:1]) or any(map(_IN_DOT_FOLDER.search, paths)):
        return Kind.SETTINGS
    if any(_IS_LOADED_FROM.search(f"/{each.text}") for each in operands[:1]):
        return Kind.SETTINGS
    return Kind.MOVES_CHECKOUT


def _apply(call: Call) -> Kind:
    """A patch may change any file, the agent's own settings too."""
    given = call.read("-v3R -p= --check --stat --numstat --summary --verbose --reverse --3way")
    call.uses([each for each in given.operands if each.text != "-"], Use.READ)
    return Kind.READS if given.has("--check --stat --numstat --summary") else Kind.UNREADABLE


def _clean(call: Call) -> Kind:
    is_trial = bool(call.texts) and re.fullmatch(r"-[dfxX]*n[dfxX]*|--dry-run", call.texts[0])
    return Kind.READS if is_trial and call.read("-dfnxX --dry-run") else Kind.DISCARDS


_Known = Kind | Callable[[Call], Kind]


def _family(name: str, alone: _Known, verbs: dict[str, _Known]) -> Callable[[Call], Kind]:
    """A subcommand that has subcommands of its own."""
    table = by_name(verbs)

    def read_verb(call: Call) -> Kind:
        known = alone
        if call.arguments and not call.texts[0].startswith("-"):
            known = table.get(call.arguments[0].literal, Kind.UNREADABLE)
            call.offer(name, call.texts[0])
            call.arguments = call.arguments[1:]
        call.offer(name)
        return known if isinstance(known, Kind) else known(call)

    return read_verb


def _stash(call: Call) -> Kind:
    given = call.read(
        "-kqu -m= --keep-index --quiet --include-untracked --message= --staged --index"
    )
    if given.has("-u --include-untracked"):
        _pathspecs(call, given.operands, Use.STAGE)
        if given.operands:  # it takes those files away, settings too
            _pathspecs(call, given.operands, Use.EDIT)
    return Kind.MOVES_CHECKOUT


def _reflog(call: Call) -> Kind:
    return Kind.DISCARDS if {"expire", "delete", "drop"}.intersection(call.texts) else _log(call)


_VERBS: dict[str, _Known] = by_name(
    {
        "status": _Verb(
            Kind.READS,
            "-sbz -u? --short --branch --porcelain? --untracked-files? --ignored? --long "
            "--show-stash --ahead-behind --no-renames --ignore-submodules?",
        ),
        "diff diff-tree diff-index diff-files range-diff": _diff,
        "show": _show,
        "log whatchanged": _log,
        "reflog": _reflog,
        "cat-file": _cat_file,
        "blame annotate": _blame,
        "grep": _grep,
        "ls-files": _ls_files,
        "rev-parse": _rev_parse,
        "merge-base": _merge_base,
        "rev-list shortlog": _Verb(
            Kind.READS, f"{_COMMITS} -sne --summary --numbered --email --objects"
        ),
        "ls-tree": _Verb(
            Kind.READS, "-dlrtz --abbrev? --name-status --name-only --long --full-tree --full-name"
        ),
        "describe": _describe,
        "name-rev": _Verb(Kind.READS, "--tags --all --always --name-only"),
        "fsck": _Verb(Kind.READS, "--full --unreachable --dangling --no-dangling --no-reflogs"),
        "for-each-ref": _Verb(Kind.READS, f"{_REFS} --count="),
        "show-ref": _Verb(Kind.READS, "-dqs --heads --tags --head --verify --quiet --hash?"),
        "check-ignore check-attr": _Verb(Kind.READS, "-aqvn --verbose --quiet --no-index --all"),
        "cherry count-objects show-branch version": _Verb(Kind.READS, "-avH"),
        "ls-remote": _ls_remote,
        "symbolic-ref": _symbolic_ref,
        "config": _config,
        "branch": _branch,
        "tag": _tag,
        "add stage": _add,
        "commit": _commit,
        "rm": _rm,
        "mv": _mv,
        "reset": _reset,
        "restore": _restore,
        "checkout": _checkout,
        "switch": _switch,
        "fetch": _fetch,
        "pull": _pull,
        "apply": _apply,
        "clean": _clean,
        "merge": _Verb(
            Kind.MOVES_CHECKOUT,
            f"{_MERGING} -m= --ff --no-ff --ff-only --squash --no-stat --autostash",
            discards_with="--abort",
        ),
        "rebase": _Verb(
            Kind.MOVES_CHECKOUT,
            f"{_MERGING} -i --onto= --autostash --autosquash --keep-base --update-refs",
            discards_with="--skip --abort",
        ),
        "cherry-pick revert": _Verb(
            Kind.MOVES_CHECKOUT, f"{_MERGING} -xs -m= --allow-empty", discards_with="--skip --abort"
        ),
        "stash": _family(
            "stash",
            _stash,
            {
                "list": _log,
                "show": _diff,
                "push save pop apply": _stash,
                "drop clear": Kind.DISCARDS,
            },
        ),
        "remote": _family(
            "remote",
            _remote_addresses,
            {
                "get-url": _remote_addresses,
                "show": _ls_remote,
                "update prune": _fetch,
                "add remove rm rename set-url set-head": Kind.SETTINGS,
            },
        ),
        "worktree": _family(
            "worktree",
            Kind.UNREADABLE,
            {
                "list": _Verb(Kind.READS, "-vz --porcelain"),
                "add": _add_worktree,
                "prune": _Verb(Kind.LOCAL_GIT, "-nv"),
                "remove": Kind.DISCARDS,  # with it go the files that git ignores
            },
        ),
        "submodule": _family(
            "submodule",
            _Verb(Kind.READS),
            {
                "status": _Verb(Kind.READS, "--recursive"),
                "add update": Kind.INSTALL,
                "deinit": Kind.DISCARDS,
                "foreach": Kind.INLINE_CODE,
            },
        ),
        "bisect": _family(
            "bisect",
            Kind.UNREADABLE,
            {"start good bad skip reset log": _Verb(Kind.MOVES_CHECKOUT), "run": Kind.INLINE_CODE},
        ),
        "push send-pack send-email http-push": Kind.PUSH,
        "clone": Kind.INSTALL,
        "init": Kind.SETTINGS,
        "credential credential-store credential-cache": Kind.CREDENTIAL,
        "gc prune filter-branch filter-repo update-ref checkout-index read-tree": Kind.DISCARDS,
    }
)
