"""Declares a command's options and arguments, and reads them from the command line.

It is built on optparse. Importing click takes longer than a whole call to the gate, and argparse
refuses a value that starts with a dash, as an agent's reason may.
"""

import optparse
from collections.abc import Callable, Collection, Mapping
from importlib import import_module

from sayso.light_typing import Any, NamedTuple, NoReturn

Function = Callable[..., None]


class UsageError(Exception):
    """The command line is wrong. An option's `type` raises it to refuse a value."""


class MissingVerb(UsageError):
    def __init__(self) -> None:
        super().__init__("Missing command.")


class Parameter(NamedTuple):
    """An option, if its `word` starts with two dashes, or else an argument."""

    word: str
    name: str = ""  # of the function's parameter, where that is not the same word
    type: Callable[[str], object] = str
    choices: Collection[str] = ()
    default: str | bool | None = None  # as it would be typed
    flag: bool | None = None  # what it stands for, if it takes no value
    required: bool = False
    multiple: bool = False
    metavar: str = ""
    help: str = ""

    @property
    def key(self) -> str:
        return self.name or self.word.removeprefix("--").replace("-", "_")

    @property
    def is_option(self) -> bool:
        return self.word.startswith("--")

    @property
    def placeholder(self) -> str:
        return self.metavar or "|".join(self.choices) or self.key.upper()

    def value(self, texts: list[str]) -> object:
        label = self.word if self.is_option else self.placeholder
        if self.required and not texts:
            raise UsageError(f"Missing {'option' if self.is_option else 'argument'} '{label}'.")
        try:
            if self.multiple:
                return tuple(map(self._converted, texts))
            given = texts[-1] if texts else self.default
            return self._converted(given) if isinstance(given, str) else given
        except UsageError as error:
            raise UsageError(f"Invalid value for '{label}': {error}") from None

    def _converted(self, text: str) -> object:
        if self.choices and text not in self.choices:
            raise UsageError(f"{text!r} is not one of {', '.join(map(repr, self.choices))}.")
        return self.type(text)


def option(word: str, name: str = "", **details: Any) -> Parameter:
    return Parameter(word, name, **details)


def flag(word: str, name: str = "", *, help: str) -> Parameter:
    return Parameter(word, name, flag=True, default=False, help=help)


def argument(word: str, *, required: bool = True, **details: Any) -> Parameter:
    return Parameter(word, required=required, **details)


_COMMON = (
    flag("--json", help="Print the result or the error as JSON."),
    option("--profile", metavar="NAME|PATH", help="Take the URL and key from this private file."),
    flag("--help", help="Show this message and exit."),
)


class Command(NamedTuple):
    function: Function
    """It is given the console and each parameter's value. Its docstring is the help."""
    parameters: tuple[Parameter, ...]
    verbs: Mapping[str, str]
    """The commands under it, each with the module of this package that holds it."""
    options_first: bool

    @property
    def options(self) -> list[Parameter]:
        return [each for each in (*self.parameters, *_COMMON) if each.is_option]

    @property
    def arguments(self) -> list[Parameter]:
        return [each for each in self.parameters if not each.is_option]

    def verb(self, name: str) -> "Command":
        if name not in self.verbs:
            raise UsageError(f"No such command {name!r}.")
        found: Command = getattr(import_module(f"sayso.cli.{self.verbs[name]}"), name)
        return found

    def split(self, words: list[str]) -> tuple[dict[str, list[str]], list[str]]:
        """The texts that were given for each option, and the other words."""
        parser = self.parser()
        parser.allow_interspersed_args = not (self.options_first or self.verbs)
        given, rest = parser.parse_args(words, optparse.Values())
        return vars(given), rest

    def values(self, given: dict[str, list[str]], rest: list[str]) -> dict[str, object]:
        for each in self.arguments:
            count = len(rest) if each.multiple else 1
            given, rest = given | {each.key: rest[:count]}, rest[count:]
        if rest:
            raise UsageError(f"Got unexpected extra argument ({' '.join(rest)})")
        return {each.key: each.value(given.get(each.key, [])) for each in self.parameters}

    def parser(self) -> optparse.OptionParser:
        parser = _Parser(optparse.SUPPRESS_USAGE, add_help_option=False)
        for each in self.options:
            kind: dict[str, Any] = {"action": "append", "metavar": each.placeholder}
            if each.flag is not None:
                kind = {"action": "append_const", "const": each.flag}
            words = ["-h"] * (each.key == "help") + [each.word]
            help = f"{each.help}  [required]" if each.required else each.help
            parser.add_option(*words, dest=each.key, help=help, **kind)
        return parser


def command(
    *parameters: Parameter, verbs: Mapping[str, str] | None = None, options_first: bool = False
) -> Callable[[Function], Command]:
    """With `options_first`, all that follows the first argument is an argument too."""
    return lambda function: Command(function, parameters, verbs or {}, options_first)


class _Parser(optparse.OptionParser):
    def error(self, msg: str) -> NoReturn:
        raise UsageError(f"{msg[0].upper()}{msg[1:]}.")

    def _match_long_opt(self, opt: str) -> str:
        # No abbreviations, or each new option could change what an old command line means.
        if not self.has_option(opt):
            from difflib import get_close_matches

            close = get_close_matches(opt, self._long_opt)
            hint = f" Did you mean {' or '.join(map(repr, close))}?" if close else ""
            raise UsageError(f"No such option {opt!r}.{hint}")
        return opt
