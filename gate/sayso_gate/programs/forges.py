"""gh and glab, the programs of GitHub and GitLab."""

import re

from sayso_gate.programs.arguments import ONE_NAME
from sayso_gate.programs.call import Call, Reader, by_name
from sayso_gate.programs.filters import kind_of_jq
from sayso_gate.programs.options import Given
from sayso_gate.programs.step import Kind, gravest
from sayso_gate.programs.syntax import Unreadable

_LOOKING = by_name(
    {
        "pr mr": "list view status diff checks",
        "issue": "list view status",
        "run": "list view watch",
        "ci pipeline": "list status trace get",
        "workflow release repo gist project ruleset": "list view",
        "label cache milestone": "list",
        "search": "issues prs repos code commits",
    }
)
_OTHERS = by_name(
    {
        "auth secret variable ssh-key gpg-key token": Kind.CREDENTIAL,
        "extension extensions ext": Kind.INSTALL,
        "alias config": Kind.SETTINGS,
    }
)
_OUTPUT = "-qt= --jq= --template="
# A short option is listed only if it means the same, or as little, after each subcommand.
_OPTIONS = (
    f"{_OUTPUT} -c -RLsSlAaBHbuej= --repo= --json? --limit= --state= --search= --label= --author= "
    "--assignee= --base= --head= --branch= --user= --event= --status= --workflow= --commit= --job= "
    "--milestone= --mention= --owner= --language= --sort= --order= --created= --updated= --match= "
    "--attempt= --interval= --color= --filename= --comments --draft --log --log-failed --verbose "
    "--exit-status --name-only --patch --watch --required --fail-fast --files --raw --yaml --all "
    "--merged --closed --compact --output= --per-page= --page= --ref= --exclude-drafts --help "
    "--app= --exclude-pre-releases --visibility= --topic= --no-archived --source --fork --archived "
    "--extension= --review= --reviewed-by= --review-requested= --involves= --commenter= --stars= "
    "--exclude="
)
_OWN_OPTIONS = {("run", "list"): "-w=", ("run", "watch"): "-i=", ("pr", "checks"): "-i="}
_ONE_NUMBER = re.compile(r"(?:\.\[0\])?\.(?:number|databaseId|headRefOid)")
_API = (
    f"{_OUTPUT} -i -XHfFp= --method= --header= --raw-field= --field= --input= --paginate --slurp "
    "--include --silent --cache= --preview="
)
_PLAIN_HEADER = re.compile(r"(?i)(accept|x-github-api-version): ?[\w.+/ -]+")
# A program may send its token to any other host that it is given.
_OWN_HOST = re.compile(r"https://(github|gitlab|gist\.github|api\.github)\.com/")
_OTHER_HOST = re.compile(r"://|@.*:|^[^/]*\.[^/]*/[^/]+/|^//")
_SECRET_ENDPOINT = re.compile(r"variables|secure_files|token|/hooks|/triggers|%")


def _read(call: Call) -> Kind:
    call.runs_git = True  # to learn which repository is meant
    if call.texts in (
        ("--version",),
        ("version",),
        ("--help",),
        ("help",),
        ("status",),
        ("auth", "status"),
    ):
        return Kind.READS
    if not call.arguments:
        raise Unreadable
    noun, *call.arguments = call.arguments
    if noun.literal == "api":
        return _api(call)
    if noun.text in _OTHERS:
        return _OTHERS[noun.text]
    if noun.text not in _LOOKING or not call.arguments:
        raise Unreadable
    verb, *call.arguments = call.arguments
    call.offer(noun.text, verb.literal)
    if verb.text == "--help" and not call.texts:
        return Kind.READS
    if verb.text == "checkout":
        call.runs_hooks = True
        _check_hosts(call.read("-Rb= --repo= --branch= --detach"))
        return Kind.MOVES_CHECKOUT
    if verb.text not in _LOOKING[noun.text].split():
        return Kind.INSTALL if verb.text in ("clone", "download") else Kind.NETWORK_WRITE
    given = call.read(f"{_OPTIONS} {_OWN_OPTIONS.get((noun.text, verb.text), '')}")
    # After some subcommands, a short option takes no value, and this would be another option.
    if any(name[1] != "-" and value.text.startswith("-") for name, value in given.options):
        raise Unreadable
    if _ONE_NUMBER.fullmatch(" ".join(given.texts("-q --jq"))):
        call.prints = ONE_NAME
    if noun.text != "search":  # whose operands are only words to look for
        _check_hosts(given)
    return kind_of_jq(given.values("-q --jq"))


def _check_hosts(given: Given) -> None:
    for each in (*given.operands, *given.values("-R --repo")):
        if _OTHER_HOST.search(each.text[:500]) and not _OWN_HOST.match(each.text):
            raise Unreadable
    if not all(each.is_known for each in given.values("-R --repo")):
        raise Unreadable


def _api(call: Call) -> Kind:
    given = call.read(_API)
    methods = {method.upper() for method in given.texts("-X --method")}
    fields = given.values("-f -F --raw-field --field")
    is_query = [each.text for each in given.operands] == ["graphql"] and all(
        each.is_literal and not re.search("mutation|subscription", each.text) for each in fields
    )
    if methods - {"GET"} or given.has("--input") or (fields and not (methods or is_query)):
        return Kind.NETWORK_WRITE
    if len(given.operands) != 1 or not all(
        map(_PLAIN_HEADER.fullmatch, given.texts("-H --header"))
    ):
        raise Unreadable
    if any("=@" in each.literal for each in fields):
        return Kind.NETWORK_WRITE  # it sends a file
    if is_query:
        call.offer("api", "graphql")
        return gravest(Kind.NETWORK_READ, kind_of_jq(given.values("-q --jq")))
    call.offer("api")
    endpoint = _OWN_HOST.sub("", given.operands[0].text, 1)
    if not re.match(r"/?\w[\w-]*(/|\?|$)", endpoint) or "://" in endpoint or "graphql" in endpoint:
        raise Unreadable
    is_secret = _SECRET_ENDPOINT.search(re.sub(r"(?i)%2f|\?.*|/contents/.*", "", endpoint))
    kind = Kind.CREDENTIAL if is_secret else Kind.NETWORK_READ if fields else Kind.READS
    return gravest(kind, kind_of_jq(given.values("-q --jq")))


PROGRAMS: dict[str, Reader] = {"gh": _read, "glab": _read}
