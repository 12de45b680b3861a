"""Programs that run another command, which is then judged as itself."""

from dataclasses import dataclass

from sayso_gate.programs.arguments import ANY_TEXT, Argument
from sayso_gate.programs.call import Call, Outcome, Reader, Wrapped, by_name
from sayso_gate.programs.options import is_option
from sayso_gate.programs.parsing import ASSIGNMENT
from sayso_gate.programs.step import Kind
from sayso_gate.programs.syntax import Unreadable


@dataclass(frozen=True)
class _Wrapper:
    options: str = ""
    own_operands: int = 0

    def __call__(self, call: Call) -> Outcome:
        operands = call.read(self.options, stops=True).operands
        if not all(each.is_literal for each in operands[: self.own_operands]):
            raise Unreadable
        return Wrapped(operands[self.own_operands :])


def _env(call: Call) -> Outcome:
    given = call.read("-u= --unset=", stops=True)
    words, variables = given.operands, []
    for word in words:
        if not (found := ASSIGNMENT.match(word.text)):
            break
        if word.may_split or word.pattern:
            raise Unreadable
        variables.append((found[1], word.after(found.end())))
    command = words[len(variables) :]
    # Without PATH, for one, a shell looks for programs in its working folder.
    variables += [(name.literal, Argument("")) for name in given.values("-u --unset")]
    return Wrapped(command, variables=variables) if command else Kind.CREDENTIAL


def _command(call: Call) -> Outcome:
    given = call.read("-vV", stops=True)
    return Kind.READS if given.options else Wrapped(given.operands)


def _as_root(call: Call) -> Outcome:
    """Whatever it runs asks. The command is followed only to find a graver one."""
    for position, argument in enumerate(call.arguments):
        takes_value = position and call.texts[position - 1] in ("-u", "-g", "--user", "--group")
        if not (is_option(argument) or takes_value or ASSIGNMENT.match(argument.text)):
            return Wrapped(call.arguments[position:], Kind.SETTINGS)
        if position > 20:
            break
    return Kind.SETTINGS


def _xargs(call: Call) -> Outcome:
    given = call.read("-0rt -nPLI= --null --no-run-if-empty --max-args=", stops=True)
    if not given.operands:
        return Kind.READS
    names, command = call.piped or [ANY_TEXT], []
    marks = given.texts("-I")
    for word in given.operands:
        if any(mark in word.text and mark != word.text for mark in marks):
            command.append(ANY_TEXT)
        else:
            command += names if word.text in marks else [word]
    call.has_input = False
    return Wrapped(command if marks else [*command, *names])


PROGRAMS: dict[str, Reader] = by_name(
    {
        "time": _Wrapper("-pvl"),
        "timeout gtimeout": _Wrapper(
            "-v -sk= --signal= --kill-after= --foreground --preserve-status", 1
        ),
        "nice": _Wrapper("-# -n="),
        "stdbuf": _Wrapper("-ioe="),
        "nohup exec builtin noglob setsid caffeinate": _Wrapper(),
        "env": _env,
        "command": _command,
        "sudo doas pkexec": _as_root,
        "su": lambda _: Kind.SETTINGS,
        "xargs": _xargs,
    }
)
