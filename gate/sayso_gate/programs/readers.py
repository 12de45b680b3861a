"""Programs that only show things.

No option that is listed here runs a program, shows the environment or reads a list of names.
"""

import re
from dataclasses import dataclass

from sayso_gate.programs import variables
from sayso_gate.programs.arguments import ONE_NAME, Argument
from sayso_gate.programs.call import HERE, Call, Reader, by_name
from sayso_gate.programs.step import Kind, Search, Use
from sayso_gate.programs.syntax import Unreadable


@dataclass(frozen=True)
class Shows:
    use: Use | None  # of each operand; None if they are not paths
    options: str = ""
    recursive_with: str = ""  # the options that make it go into folders, or `*` for always
    most: int | None = None  # operands, where a further one would be a file to write
    keeps_lines: bool = False  # it prints some of the lines that it is piped, unchanged
    misread: str = ""  # a pattern for the words that it does not read as most programs would

    def __call__(self, call: Call) -> Kind:
        if self.misread and any(re.match(self.misread, text) for text in call.texts):
            raise Unreadable
        given = call.read(f"{self.options} --help --version")
        if self.most is not None:
            is_counted = all(operand.is_literal for operand in given.operands)
            if not is_counted or len(given.operands) > self.most:
                raise Unreadable
        if self.use is None:
            return Kind.READS
        paths = [path for path in given.operands if path.text != "-"]
        # On macOS, what follows the first file is a file too.
        paths += [value for value in given.late_values if not re.match(r"[-+\d]+$", value.text)]
        is_recursive = self.recursive_with == "*" or given.has(self.recursive_with)
        if self.use is Use.LIST:
            call.uses(paths or [HERE], self.use, is_recursive=is_recursive)
        else:
            call.uses(paths, self.use, is_recursive=is_recursive, follows_links=is_recursive)
        if self.keeps_lines and not paths and not given.has("-c --bytes"):
            call.lists = call.piped
        return Kind.READS


# No argument makes one of these do more than print.
ONLY_PRINT = ("echo", "basename", "dirname", "tr", "seq", "expr", "yes")

_LS = Shows(
    Use.LIST,
    "-1aAbBcCdeFfgGhHiklLmnNoOpPqQrRsStuUvxX@ -T? -I= --all --almost-all --color? --human-readable "
    "--group-directories-first --time-style= --sort= --full-time --recursive --reverse --time= "
    "--directory --classify --ignore= --hide= --size --inode --block-size= --format= --si",
    recursive_with="-R --recursive",
)
_ENDS = "-# -qv -nc= --lines= --bytes= --quiet"
_SHOWS = {
    "cat": Shows(Use.READ, "-AbeEnstTuv --number --show-all --squeeze-blank"),
    "head": Shows(Use.READ, _ENDS, keeps_lines=True),
    "tail": Shows(Use.READ, f"{_ENDS} -fFr --follow? --pid=", keeps_lines=True),
    "tac rev": Shows(Use.READ),
    "nl": Shows(Use.READ, "-p -bnwsvi="),
    "wc": Shows(Use.LIST, "-clmwL --lines --words --bytes --chars --max-line-length"),
    "sort": Shows(
        Use.READ,
        "-bcdfghiMnrRsuVz -kt= -o=> --reverse --unique --numeric-sort --human-numeric-sort "
        "--version-sort --ignore-case --stable --key= --field-separator= --output=>",
        keeps_lines=True,
    ),
    "uniq": Shows(Use.READ, "-cdDiu -fsw= --count --repeated --unique --ignore-case", most=1),
    "cut": Shows(
        Use.READ, "-sn -bcdf= --complement --delimiter= --fields= --characters= --output-delimiter="
    ),
    "paste": Shows(Use.READ, "-s -d="),
    "join": Shows(Use.READ, "-i -12ajtveo="),
    "comm": Shows(Use.READ, "-123i"),
    "column": Shows(Use.READ, "-tx -sc="),
    "fold fmt": Shows(Use.READ, "-s -w="),
    "expand unexpand": Shows(Use.READ, "-t="),
    "cmp": Shows(Use.READ, "-bls -n="),
    # Given two folders, it compares the files in them even without `-r`.
    "diff": Shows(
        Use.READ,
        "-abBcdEiNpqrstTuwyZ -UCWxI= --brief --recursive --unified? --color? --side-by-side "
        "--new-file --suppress-common-lines --ignore-all-space --strip-trailing-cr --exclude= "
        "--ignore-space-change --ignore-blank-lines --ignore-case --minimal --width= --text "
        "--label=",
        recursive_with="*",
    ),
    "od": Shows(Use.READ, "-abcdovx -AjNt="),
    "xxd": Shows(Use.READ, "_ps -abipu -cgls=", most=1, misread=r"-(?!(ps|.|[cgls]\d+|\d*)$)"),
    "hexdump": Shows(Use.READ, "-bcCdovx -ns="),
    "strings": Shows(Use.READ, "-# -a -n=", misread=r"[@*?\[]"),
    "base64": Shows(Use.READ, "-dD -w= --decode", most=1),
    "zcat gzcat bzcat xzcat": Shows(Use.READ),
    "md5sum sha1sum sha256sum sha512sum cksum md5": Shows(Use.READ, "-bq"),
    "shasum": Shows(Use.READ, "-b -a="),
    "file": Shows(Use.READ, "-bhiILk --brief --mime --mime-type --mime-encoding"),
    "tree": Shows(
        Use.LIST,
        "-aAcCdDfFhiJnNpqQrsStuUgvx -LIP= --dirsfirst --noreport --prune --gitignore --du "
        "--charset= --filelimit= --matchdirs --filesfirst --sort= --si --ignore-case",
        recursive_with="*",
        misread=r"-\w*?[LIP](?!\d*$)",
    ),
    "du": Shows(
        Use.LIST,
        "-abchkmsx -d= --max-depth= --exclude= --apparent-size --summarize --human-readable",
        recursive_with="*",
    ),
    "stat": Shows(Use.LIST, "-Ltx -cf= --format= --printf="),
    "readlink": Shows(Use.LIST, "-efmn"),
    "realpath": Shows(Use.LIST, "-emsq --relative-to="),
    "df": Shows(None, "-ahHiklmPT"),
    "which whereis type": Shows(None, "-apPst"),
    "sleep true false : whoami groups uptime arch tty sw_vers clear wait": Shows(None),
    "uname": Shows(None, "-amnoprsv"),
    "id": Shows(None, "-gGnru"),
    "hostname": Shows(None, "-fs", most=0),
    "free": Shows(None, "-bghkm"),
    "lsof": Shows(None, "-anPt -is? -pc="),
    "ss netstat": Shows(None, "-alnptu46"),
}
_ONE_CONVERSION = re.compile(r"%[-+ #0-9.]*+(.?)", re.DOTALL)
_GLOB_IN_FOLDER = re.compile(r"([\w./@+-]*/)?([\w.*?-]*\.\w+)")
_COMPARISONS = ("=", "==", "!=", "-nt", "-ot")
_ARITHMETIC = ("-eq", "-ne", "-lt", "-le", "-gt", "-ge")


def _printf(call: Call) -> Kind:
    """`-v` and `%n` set a variable, and zsh reads a number as arithmetic, which can run code."""
    arguments = call.arguments[call.texts[:1] == ("--",) :]
    if not arguments or re.match(r"-[^-]", form := arguments[0].literal):
        raise Unreadable
    conversions = set(_ONE_CONVERSION.findall(form)) - set("%sbq")
    are_numbers = all(re.fullmatch(r"[\w .:/-]*", each.text) for each in arguments[1:])
    are_numbers &= not any(each.found_by for each in arguments)
    if conversions - set("dfixo") or (conversions and not are_numbers):
        raise Unreadable
    return Kind.READS


def _test(call: Call) -> Kind:
    """`-v`, and a comparison of numbers in `[[`, can run a command that an operand holds."""
    arguments = list(call.arguments)
    closer = {"[": "]", "[[": "]]"}.get(call.program)
    if closer and (not arguments or arguments.pop().text != closer):
        raise Unreadable
    if any(argument.may_split for argument in arguments) and closer != "]]":
        raise Unreadable
    match arguments[arguments[:1] == [Argument("!")] :]:
        case [_]:
            pass
        case [Argument("-z" | "-n"), _]:
            pass
        case [Argument(option), path] if re.fullmatch(r"-[defhLprsSwx]", option):
            call.uses([path], Use.LIST)
        case [_, Argument(operator), _] if operator in _COMPARISONS:
            pass
        case [left, Argument(operator), right] if operator in _ARITHMETIC:
            if closer == "]]" and not (left.literal + right.literal).isdigit():
                raise Unreadable
        case _:
            raise Unreadable
    return Kind.READS


def _ls(call: Call) -> Kind:
    """As in `ls -t logs/*.json`, it prints the names that the shell gave it."""
    names = [each for each in call.arguments if not re.fullmatch(r"-[1dtrS]+", each.text)]
    globs = [_GLOB_IN_FOLDER.fullmatch(each.text) for each in names if each.pattern]
    if len(globs) == len(names) and all(globs):
        call.lists = [
            Argument(each[1] or ".", found_by=Search(None, includes=(each[2],)))
            for each in filter(None, globs)
        ]
    return _LS(call)


def _pgrep(call: Call) -> Kind:
    """With these, it shows other programs' arguments, as `ps` does."""
    return Kind.UNKNOWN if call.read("-acfilnox -uP=").has("-a -l") else Kind.READS


def _date(call: Call) -> Kind:
    given = call.read("-juR -I? -dv= -r= --utc --iso-8601? --date= --rfc-3339=")
    if not all(operand.text.startswith("+") for operand in given.operands):
        raise Unreadable  # it would set the clock
    if len(call.texts) == 1 and re.fullmatch(
        r"\+(%[YmdHMSsFN]|[\w.])(%[YmdHMSsFN]|[\w.-])*", call.texts[0]
    ):
        call.prints = ONE_NAME
    return Kind.READS


def _pwd(call: Call) -> Kind:
    if not call.read("-LP").options and len(call.folders) == 1:
        call.prints = Argument(call.folders[0])
    return Kind.READS


def _nproc(call: Call) -> Kind:
    call.prints = ONE_NAME if not call.arguments else call.prints
    return Kind.READS


def _printenv(call: Call) -> Kind:
    kinds = {variables.inherited(each.literal)[1] for each in call.arguments}
    return Kind.READS if kinds == {Kind.READS} else Kind.CREDENTIAL


def _set(call: Call) -> Kind:
    """With no arguments it shows every variable, and most options change how a line is read."""
    is_strictness = re.fullmatch(
        r"( [-+][euxv]*(o (pipefail|errexit|nounset))?)+", f" {' '.join(call.texts)}"
    )
    return Kind.READS if is_strictness else Kind.UNREADABLE


def _ps(call: Call) -> Kind:
    """Other programs' arguments may hold a credential, and `e` shows their environment."""
    for text in call.texts:
        if re.search(r"env|E", text) or re.fullmatch(r"(?=.*e)[a-zA-Z]+", text):
            return Kind.CREDENTIAL
    return Kind.UNKNOWN if all(each.is_known for each in call.arguments) else Kind.UNREADABLE


PROGRAMS: dict[str, Reader] = by_name(
    {
        **_SHOWS,
        " ".join(ONLY_PRINT): lambda _: Kind.READS,
        "ls": _ls,
        "pgrep": _pgrep,
        "nproc": _nproc,
        "kill pkill": lambda _: Kind.UNKNOWN,  # whichever processes they are given
        "printenv": _printenv,
        "printf": _printf,
        "test [ [[": _test,
        "date": _date,
        "pwd": _pwd,
        "set": _set,
        "ps": _ps,
    }
)
