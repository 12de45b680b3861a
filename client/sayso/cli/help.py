"""The text of `--help`, and of a usage error."""

from inspect import getdoc
from textwrap import fill, indent, shorten

from sayso.cli.parsing import Command, Parameter

WIDTH = 78


def page(called: str, command: Command) -> str:
    about = indent(getdoc(command.function) or "", "  ").split("\n\n")
    paragraphs = [fill(each.replace("\n  ", " "), WIDTH, subsequent_indent="  ") for each in about]
    parts = [_usage(called, command), *paragraphs, command.parser().format_option_help().rstrip()]
    if command.verbs:
        lines = (f"  {name:<9} {_summary(command.verb(name))}" for name in sorted(command.verbs))
        parts.append("\n".join(["Commands:", *lines]))
    return "\n\n".join(parts)


def after_error(called: str, command: Command, error: str) -> list[str]:
    return [_usage(called, command), f"Try '{called} --help' for help.", "", f"Error: {error}"]


def _usage(called: str, command: Command) -> str:
    words = ["COMMAND [ARGS]..."] if command.verbs else map(_in_usage, command.arguments)
    return " ".join(["Usage:", called, "[OPTIONS]", *words])


def _in_usage(argument: Parameter) -> str:
    word = argument.placeholder if argument.required else f"[{argument.placeholder}]"
    return f"{word}..." if argument.multiple else word


def _summary(command: Command) -> str:
    first_line = (getdoc(command.function) or "").partition("\n")[0]
    return shorten(first_line.partition(". ")[0].rstrip(".") + ".", WIDTH - 12, placeholder="...")
