"""Follows a shell line from command to command."""

from sayso_gate.programs.step import Kind, Step
from sayso_gate.programs.syntax import Parser


def steps_of(line: str, cwd: str, home: str, parse: Parser) -> tuple[Step, ...]:
    return (Step((line,), Kind.UNREADABLE, (cwd,)),)
