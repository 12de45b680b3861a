"""Talks to the operator."""

import click


def say(message: str) -> None:
    """For the person. Stdout is kept for what a script would capture."""
    click.echo(message, err=True)
