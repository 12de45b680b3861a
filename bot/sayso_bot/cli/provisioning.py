"""The options with which `saysod init` and `saysod serve` set a home up with no terminal."""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import uvloop

from sayso_bot.cli.common import warn
from sayso_bot.home.folder import Home
from sayso_bot.home.provisioning import Given, provision

_A_KEY_ITSELF = r"^(env:.*|file:(sayso_key_)?)[0-9a-fA-F]{64}"


def _reference(text: str) -> str:
    # The text is not repeated, since it may be the secret itself.
    if not re.fullmatch(r"(env|file):.+", text) or re.search(_A_KEY_ITSELF, text):
        raise click.BadParameter("refer to the key as env:VARIABLE, with no $, or as file:PATH")
    return text


def _named_reference(text: str) -> tuple[str, str]:
    name, has_both, reference = text.partition("=")
    if not has_both:
        raise click.BadParameter("write NAME=env:VARIABLE or NAME=file:PATH")
    return name, _reference(reference)


def with_given(verb: Callable[..., None]) -> Callable[..., None]:
    @click.option("--config", type=Path, help="Use this config where it is. It may be read-only.")
    @click.option(
        "--key",
        "api_keys",
        type=_named_reference,
        multiple=True,
        metavar="NAME=REF",
        help="Accept an API key for a principal. REF is env:VARIABLE or file:PATH. Repeatable.",
    )
    @click.option("--server-key", type=_reference, metavar="REF", help="For a new home.")
    @click.option("--secrets-key", type=_reference, metavar="REF", help="For a new home.")
    @click.option("--consent", is_flag=True, help="Switch on every target and site in the config.")
    @functools.wraps(verb)
    def run(home: Home, /, **options: Any) -> None:
        keys = {"server": options["server_key"], "secrets": options["secrets_key"]}
        gate_keys = {name: reference for name, reference in keys.items() if reference}
        verb(home, Given(options["config"], options["api_keys"], gate_keys, options["consent"]))

    return run


def set_up(home: Home, given: Given, tell: Callable[[str], None]) -> bool:
    """Returns whether anything changed."""

    async def changes() -> bool:
        has_changed = False
        async for change in provision(home, given, warn):
            has_changed = True
            tell(change)
        return has_changed

    return uvloop.run(changes())
