"""Talks to the operator."""

import os
import sys
import termios

import click


def open_missing_streams() -> None:
    """A supervisor may close stdin. A socket would then take its number, and uvloop aborts."""
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, os.O_RDWR), number)
            os.set_inheritable(number, True)
            setattr(sys, name, os.fdopen(number, "w" if number else "r"))


def say(message: str) -> None:
    """For the person. Stdout is kept for what a script would capture."""
    click.echo(message, err=True)


def confirm(question: str) -> bool:
    """Whether a person at a terminal says yes to what has just been printed."""
    drop_typed_ahead()
    return sys.stdin.isatty() and click.confirm(question, err=True)


def drop_typed_ahead() -> None:
    """What was typed before a question appeared is no answer to it."""
    if sys.stdin.isatty():
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
