"""Follows a shell line from command to command, keeping track of its folder and its variables."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from sayso_gate.cards.hazards import commands_in
from sayso_gate.programs import variables
from sayso_gate.programs.arguments import ANY_TEXT, ONE_NAME, Argument, arguments_of, value_of
from sayso_gate.programs.call import PIPE, Call, Script
from sayso_gate.programs.catalogue import identify, splitting
from sayso_gate.programs.options import read_options
from sayso_gate.programs.parsing import ASSIGNMENT, parse
from sayso_gate.programs.step import Kind, Step, Use
from sayso_gate.programs.syntax import (
    Branches,
    Chain,
    Loop,
    Node,
    Output,
    Pipeline,
    Redirect,
    Simple,
    Subshell,
    Text,
    Unreadable,
    Variable,
    Word,
)
from sayso_gate.shell import Words

LONGEST_LINE = 200_000  # characters
MOST_COMMANDS = 300  # with each turn of a loop counted
MOST_ARGUMENTS = 3000
MOST_FOLDERS = 16
MOST_VARIABLES = 50
MOST_SHELLS = 10

_OUTPUT = Argument("/dev/stdout")
_OUTPUTS = ("/dev/stdout", "/dev/stderr")
_REDIRECTS = {"<": Use.READ, ">": Use.OVERWRITE, ">>": Use.EDIT}


@lru_cache(maxsize=32)  # one call is judged more than once
def steps_of(line: str, cwd: str, home: str) -> tuple[Step, ...]:
    """Every command that the line may run. There is always at least one step."""
    walk = _Walk(home)
    try:
        walk.line(line, _State((cwd,), {}))
    except Unreadable:
        runs_saysod = any(words[0].lower() == "saysod" for words in commands_in(line))
        walk.steps.append(Step((line,), Kind.SAYSOD if runs_saysod else Kind.UNREADABLE, (cwd,)))
    return tuple(dict.fromkeys(walk.steps)) or (Step((line,), Kind.READS, (cwd,)),)


@dataclass(frozen=True)
class _State:
    folders: Words
    variables: Mapping[str, Argument]

    def with_variable(self, name: str, value: Argument) -> "_State":
        if len(self.variables) >= MOST_VARIABLES:
            raise Unreadable
        return _State(self.folders, {**self.variables, name: value})


def _either(*states: _State | None) -> _State | None:
    """What is still known if the shell may be in any of these. None is for no way to get there."""
    possible = [state for state in states if state]
    if not possible:
        return None
    first, *others = possible
    if all(other is first for other in others):
        return first
    folders = tuple(dict.fromkeys(folder for state in possible for folder in state.folders))
    if len(folders) > MOST_FOLDERS:
        raise Unreadable
    # A variable that only some of them have set may still hold what it inherited.
    everywhere = {
        name: value if all(other.variables[name] == value for other in others) else ANY_TEXT
        for name, value in first.variables.items()
        if all(name in other.variables for other in others)
    }
    return _State(folders, everywhere)


# The state after a command that succeeds, and after one that fails.
_Ends = tuple[_State | None, _State | None]
# The files whose names a command is piped: none for other input, and None for no pipe.
_Piped = Sequence[Argument] | None


class _Walk:
    def __init__(self, home: str) -> None:
        self.steps: list[Step] = []
        self._home = home
        self._commands = self._arguments = self._characters = self._shells = 0
        self._jumps: list[_State] = []  # where `break` or `continue` was met
        self._last: Call | None = None
        self._appends = self._names_output = False

    def line(self, line: str, state: _State) -> None:
        self._shells += 1
        if len(line) > LONGEST_LINE or self._shells > MOST_SHELLS:
            raise Unreadable
        self._walk(parse(line), state)
        if self._appends and self._names_output:  # opened again, that file would be emptied
            raise Unreadable

    def _walk(self, node: Node, state: _State, piped: _Piped = None) -> _Ends:
        self._commands += isinstance(node, Simple | Loop)
        if self._commands > MOST_COMMANDS:
            raise Unreadable
        match node:
            case Simple():
                return self._simple(node, state, piped)
            case Chain():
                return self._chain(node, state)
            case Pipeline():
                for part in node.parts:
                    ends = self._walk(part, state, piped)
                    piped = self._last.listed if self._last and isinstance(part, Simple) else ()
                # zsh runs the last part in the shell itself, and bash does not.
                state = _either(state, *ends) or state
            case Subshell():
                self._walk(node.body, state)
            case Branches():
                state = self._branches(node, state, piped)
            case Loop():
                state = self._loop(node, state, piped)
        return state, state

    def _chain(self, chain: Chain, state: _State) -> _Ends:
        passed: _State | None = state
        failed: _State | None = None
        for operator, node in chain.links:
            if operator == "&&":
                passed, also = self._walk(node, passed or state)
                failed = _either(failed, also)
            elif operator == "||":
                also, failed = self._walk(node, failed or state)
                passed = _either(passed, also)
            else:
                passed, failed = self._walk(node, _either(passed, failed) or state)
        return passed, failed

    def _branches(self, branches: Branches, state: _State, piped: _Piped) -> _State:
        first, *others = branches.parts
        ends = self._walk(first, state, piped if isinstance(first, Simple) else None)
        state = _either(*ends) or state
        for part in others:
            state = _either(state, *self._walk(part, state)) or state
        return state

    def _loop(self, loop: Loop, state: _State, piped: _Piped) -> _State:
        values = self._expand(loop.values, state) if loop.name else [ANY_TEXT]
        listing = Call("for", values, state.folders)
        if globs := listing.uses([each for each in values if each.pattern], Use.LIST):
            self.steps.append(Step(("for", loop.name), Kind.READS, state.folders, tuple(globs)))
        for value in values:
            # A body that may run many times is followed until it brings nothing new.
            before = None
            while state != before:
                before = state
                start = self._assign(loop.name, value, state) if loop.name else state
                ends = self._walk(loop.body, start, None if loop.name else piped)
                state = _either(state, *ends, *self._jumps) or state
                self._commands += 1
                if value.is_literal:
                    break
        return state

    def _simple(self, command: Simple, state: _State, piped: _Piped) -> _Ends:
        if command.words[:1] == ((Text("export", is_quoted=False),),):
            return self._export(command, state)
        words = self._expand(command.words, state)
        after = state
        for name, word in command.assignments:
            value = self._value(word, after)
            after = self._assign(name, value, after, is_exported=bool(words))
        shell = Call("", (), state.folders)
        redirected = [self._redirect(redirect, shell, state) for redirect in command.redirects]
        if command.redirects and command.assignments and not words:
            raise Unreadable  # shells differ on which comes first
        self._last = None
        name = words[0].text if words and words[0].is_literal else ""
        if any(redirect.operator in ("<", "<<") for redirect in command.redirects):
            piped = None
        if not words or name in (*_BUILTINS, "read"):
            if shell.targets:
                self.steps.append(Step((">",), Kind.READS, state.folders, tuple(shell.targets)))
            if name == "read":
                return self._read(words[1:], state, piped or ())
            if words and command.assignments:
                raise Unreadable
            return _BUILTINS[name](self, words[1:], state) if words else (after, after)
        call = Call("", words, state.folders, piped or (), shell.targets, piped is not None)
        steps, script = identify(call)
        self.steps += steps
        if words == [Argument("cat")] and len(redirected) == 1:
            text = redirected[0].text  # `<<-` would take tabs out of it
            if redirected[0].is_literal and "\t" not in text:
                call.prints = Argument(text.rstrip("\n"))
        if isinstance(script, Script):
            self.line(script.line, _State(call.folders, {}))
        # An error message, mixed into the output, may repeat any word of the line.
        self._last = None if script or _OUTPUT in redirected else call
        return state, state

    def _redirect(self, redirect: Redirect, shell: Call, state: _State) -> Argument:
        """The text that it gives the command, or `_OUTPUT` if it leads there."""
        if redirect.operator == "<<":
            return self._value(redirect.word, state)
        if redirect.operator == ">&":
            return _OUTPUT
        paths = self._expand([redirect.word], state)
        self.steps += splitting(redirect.operator, paths, state.folders)
        files = shell.uses(paths, _REDIRECTS[redirect.operator])
        self._appends |= redirect.operator == ">>" and bool(files)
        return _OUTPUT if _OUTPUT in paths else ANY_TEXT

    def _export(self, command: Simple, state: _State) -> _Ends:
        if command.assignments or command.redirects or len(command.words) == 1:
            raise Unreadable
        after = state
        for first, *rest in command.words[1:]:
            if not isinstance(first, Text) or not (found := ASSIGNMENT.match(first.text)):
                raise Unreadable
            word = (replace(first, text=first.text[found.end() :]), *rest)
            # Some shells split the value, and bash expands its braces, into more assignments.
            if len(self._expand([(first, *rest)], state)) > 1:
                raise Unreadable
            after = self._assign(found[1], self._value(word, state), after, is_exported=True)
        return after, after

    def _assign(
        self, name: str, value: Argument, state: _State, *, is_exported: bool = False
    ) -> _State:
        self.steps += variables.setting(name, value, state.folders, is_exported=is_exported)
        return state.with_variable(name, value)

    def _cd(self, arguments: Sequence[Argument], state: _State) -> _Ends:
        paths = [argument.literal for argument in arguments] or [self._home]
        if paths == ["-"] and "OLDPWD" in state.variables:
            paths = [state.variables["OLDPWD"].literal]
        if len(paths) > 1 or not paths[0] or paths[0].startswith(("-", "+")):
            raise Unreadable
        call = Call("cd", arguments, state.folders)
        call.enter(Argument(paths[0]))
        self.steps.append(Step(("cd", *paths), Kind.READS, state.folders, tuple(call.targets)))
        # A shell drops `link/..` from the path, unless it was told to follow links first.
        as_written = [folder for folder in call.folders if ".." in folder.split("/")]
        folders = tuple(dict.fromkeys([*map(posixpath.normpath, call.folders), *as_written]))
        if len(folders) > MOST_FOLDERS:
            raise Unreadable
        before = Argument(state.folders[0]) if len(state.folders) == 1 else ANY_TEXT
        return replace(state.with_variable("OLDPWD", before), folders=folders), state

    def _exit(self, arguments: Sequence[Argument], state: _State) -> _Ends:
        if len(arguments) > 1 or not all(a == ONE_NAME or a.text.isdigit() for a in arguments):
            raise Unreadable
        return None, None

    def _jump(self, arguments: Sequence[Argument], state: _State) -> _Ends:
        if arguments:
            raise Unreadable
        self._jumps = [_either(state, *self._jumps) or state]
        return state, state

    def _read(
        self, arguments: Sequence[Argument], state: _State, piped: Sequence[Argument]
    ) -> _Ends:
        names = read_options(arguments, "-r").operands
        for name in names:
            if not ASSIGNMENT.fullmatch(f"{name.literal}="):
                raise Unreadable
            value = piped[0] if len(names) == len(piped) == 1 else ANY_TEXT
            state = self._assign(name.text, value, state)
        state = state.with_variable("REPLY", ANY_TEXT)
        return state, state

    def _expand(self, words: Sequence[Word], state: _State) -> list[Argument]:
        found: list[Argument] = []
        for word in words:
            arguments = arguments_of(word, self._home, partial(self._look_up, state))
            self._spend(arguments)
            found += arguments
        self._names_output |= any(each.text.endswith(_OUTPUTS) for each in found)
        return found

    def _value(self, word: Word, state: _State) -> Argument:
        value = value_of(word, self._home, partial(self._look_up, state))
        self._spend([value])
        return value

    def _spend(self, arguments: Sequence[Argument]) -> None:
        self._arguments += len(arguments)
        self._characters += sum(len(argument.text) for argument in arguments)
        if self._arguments > MOST_ARGUMENTS or self._characters > 2 * LONGEST_LINE:
            raise Unreadable

    def _look_up(self, state: _State, part: Variable | Output) -> Argument:
        if isinstance(part, Output):
            self._walk(part.of, state)
            final = part.of.parts[-1] if isinstance(part.of, Pipeline) else part.of
            if part.is_pipe or not (self._last and isinstance(final, Simple)):
                return PIPE if part.is_pipe else ANY_TEXT
            return self._last.listed[0] if len(self._last.lists) == 1 else self._last.prints
        if part.name in state.variables:
            value = state.variables[part.name]
            self._spend([value])
        elif part.name == "HOME":
            value = Argument(self._home)
        elif part.name == "PWD" and len(state.folders) == 1:
            value = Argument(state.folders[0])
        else:
            value, kind = variables.inherited(part.name)
            if kind is not Kind.READS:
                self.steps.append(Step((f"${part.name}",), kind, state.folders))
        return ANY_TEXT if part.is_altered else value


_BUILTINS = {
    "cd": _Walk._cd,
    "exit": _Walk._exit,
    "break": _Walk._jump,
    "continue": _Walk._jump,
}
