"""sed, awk and jq, whose small programs are read to see that they only turn text into text."""

import re
from dataclasses import replace

from sayso_gate.programs.arguments import Argument
from sayso_gate.programs.call import Call, Reader, by_name
from sayso_gate.programs.options import is_option
from sayso_gate.programs.step import Kind, Use
from sayso_gate.programs.syntax import Unreadable

LONGEST_PROGRAM = 10_000


def _sed_pattern(delimiter: str) -> str:
    """Versions of sed differ on a delimiter inside brackets, so there must be none."""
    mark = re.escape(delimiter)
    brackets = rf"\[\^?+\]?+(?:\[:[a-z]+:\]|\\[^\]\[{mark}\n]|[^\]\[\\{mark}\n])*+\]"
    return rf"(?:[^{mark}\\\[\n]|\\.|{brackets})*+{mark}"


_ADDRESS = rf"(?:[0-9]++(?:~[0-9]++)?|\$|[+~][0-9]++|/{_sed_pattern('/')}I?)"
_SUBSTITUTION = "|".join(
    rf"s{re.escape(mark)}{_sed_pattern(mark)}(?:[^{re.escape(mark)}\\\n]|\\(?s:.))*+"
    rf"{re.escape(mark)}[gpiI0-9]*+"
    for mark in "/|#@,!%~:"
)
# It lacks `e`, which runs a command, and `r` and `w`, which name files.
_SED_COMMAND = re.compile(
    rf"[\s;]*+(?:{_ADDRESS}(?: *+, *+{_ADDRESS})?)? *+!? *+"
    rf"(?:\{{|(?:[pPdDnNgGhHxlq=}}]|{_SUBSTITUTION})(?= *+(?:[;}}\n]|\Z))"
    r"|[aic](?:\\\n| |\\(?=[\w ]))(?:[^\\\n]|\\(?s:.))*+)[\s;]*+"
)
# A pattern that spells out what it matches, with no repeat, class or choice.
_SOME_TEXT = re.compile(r"(?:[^.*+?{|\[\\]|\\[.b<>]|(?<=\w)\.(?=\w))++")
# A word after a dot is a key, such as `.environment`.
_YQ_REACHES_OUT = re.compile(r"(?<![.\w])\w*?(?:env|ENV|load|eval|import|include|system)")
_AWK_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_AWK_REACHES_OUT = re.compile(r"system|getline|ENVIRON|ARG[VC]|SYMTAB|PROCINFO|extension|@|\\\n")
# A string, or a pattern where no division could stand.
_AWK_TEXT = re.compile(rf"{_AWK_STRING}|(?:^|(?<=[~(,!{{}};&|\n])) *+/{_sed_pattern('/')}|(#)")
_JQ_REACHES_OUT = re.compile(
    r'(?<![\w."])(?:env|import|include|modulemeta|get_search_list)\b|\$\s*+(?:ENV|#)|\.\.env\b'
)


def _program(argument: Argument) -> str:
    if len(argument.literal) > LONGEST_PROGRAM:
        raise Unreadable
    return argument.text


def _sed(call: Call) -> Kind:
    texts = call.texts
    if "-i" in texts[:-1] and not texts[texts.index("-i") + 1]:  # macOS wants `-i ''`
        call.arguments = [a for n, a in enumerate(call.arguments) if n != texts.index("-i") + 1]
    given = call.read("-nErsuz -e= -i? --quiet --regexp-extended --expression= --in-place?")
    if call.texts != texts and given.has("-n --quiet"):
        raise Unreadable  # GNU's takes the script for one more file to empty
    scripts, paths = given.values("-e --expression"), given.operands
    if scripts and given.late_values:  # on macOS, the first operand would be the script
        raise Unreadable
    if not scripts:
        scripts, paths = paths[:1], paths[1:]
    script, position = "\n".join(map(_program, scripts)), 0
    while position < len(script):
        if not (command := _SED_COMMAND.match(script, position)):
            return Kind.INLINE_CODE
        position = command.end()
    call.uses([path for path in paths if path.text != "-"], Use.READ)
    if not given.has("-i --in-place"):
        return Kind.READS
    # Anything but a replacement of some text may leave the file empty.
    only_replaces = not given.has("-n --quiet") and re.fullmatch(rf"(?:{_SUBSTITUTION})", script)
    keeps_text = only_replaces and _SOME_TEXT.fullmatch(script.split(script[1])[1])
    changed = call.uses(paths, Use.EDIT if keeps_text else Use.OVERWRITE)
    if keeps_text and not (parts := script.split(script[1]))[2].strip():
        cuts = parts[1].replace("\\.", ".")
        call.targets = [replace(t, cuts=cuts) if t in changed else t for t in call.targets]
    for suffix in filter(None, given.texts("-i --in-place")):
        if not re.fullmatch(r"[\w.~-]+", suffix):
            raise Unreadable
        call.uses([Argument(path.literal + suffix) for path in paths], Use.OVERWRITE)
    return Kind.CHANGES_FILES


def _awk(call: Call) -> Kind:
    given = call.read("-Fv=", stops=True)
    if not given.operands or any(map(is_option, given.operands[1:])):
        raise Unreadable
    program = _program(given.operands[0])
    if _AWK_REACHES_OUT.search(program) or _awk_redirects(program):
        return Kind.INLINE_CODE
    call.uses([path for path in given.operands[1:] if path.text != "-"], Use.READ)
    return Kind.READS


def _awk_redirects(program: str) -> bool:
    """Whether it may print to a file or a command. In brackets, or before `print`, `>` compares."""
    if "print" not in program or not re.search(r"[>|]", program.partition("print")[2]):
        return False
    code = _AWK_TEXT.sub(lambda found: found[1] or "0", program).replace("||", "")
    # What is left of a pattern or a comment could hide where a string starts.
    if re.search(r'["#|]', code) or ("/" in code and re.search(r"/[^/]*+/", code)):
        return True
    statements = re.split(r"[;{}]", code)
    for printed in (
        part for each in statements for part in re.split(r"(?<![A-Za-z_])print", each)[1:]
    ):
        depth = 0
        for character in printed:
            depth += (character == "(") - (character == ")")
            if character == ">" and depth <= 0:
                return True
    return False


def _jq(call: Call) -> Kind:
    arguments, rest = [], iter(call.arguments)
    for argument in rest:
        if argument.text in ("--arg", "--argjson", "--slurpfile", "--rawfile"):
            pair = [next(rest, Argument("")), next(rest, Argument(""))]
            if any(each.may_split or each.pattern or each.found_by for each in pair):
                raise Unreadable
            call.uses(pair[1:] * argument.text.endswith("file"), Use.READ)
        else:
            arguments.append(argument)
    call.arguments = arguments
    given = call.read(
        "-acCejMnrRsS --raw-output --compact-output --slurp --raw-input --null-input --sort-keys "
        "--exit-status --join-output --tab --indent= --stream --monochrome-output --version "
        "--unbuffered --ascii-output --color-output --seq --help"
    )
    call.uses([path for path in given.operands[1:] if path.text != "-"], Use.READ)
    return kind_of_jq(given.operands[:1])


def kind_of_jq(programs: list[Argument]) -> Kind:
    reaches_out = any(_JQ_REACHES_OUT.search(_program(each)) for each in programs)
    return Kind.CREDENTIAL if reaches_out else Kind.READS


def _yq(call: Call) -> Kind:
    """Two programs have this name. Between them, they can load files and the environment."""
    operands = call.read("-rcPyCM -oI= --output-format=").operands
    operands = operands[bool(operands) and operands[0].text in ("e", "eval") :]
    if operands and _YQ_REACHES_OUT.search(_program(operands[0])):
        raise Unreadable
    if any(each.text.endswith(".yq") or each.pattern for each in operands[:1]):  # a program's file
        raise Unreadable
    call.uses(operands[1:], Use.READ)
    call.mentions(operands[:1])  # it is a file if one has that name
    return Kind.READS


PROGRAMS: dict[str, Reader] = by_name(
    {"sed gsed": _sed, "awk gawk mawk nawk": _awk, "jq": _jq, "yq": _yq}
)
