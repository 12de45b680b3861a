"""Options that several verbs share, and the parsing of their values."""

import json
import math
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from sayso.errors import Json

Verb = Callable[..., None]
RISKS = ("trivial", "low", "medium", "high", "critical")
UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def duration(text: str) -> int:
    found = re.fullmatch(r"([1-9][0-9]{0,8})([smhd]?)", text)
    if not found:
        raise click.BadParameter("give a time such as 90s, 15m or 2h.")
    return int(found[1]) * UNITS[found[2]]


def uuid(text: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", text.lower()):
        raise click.BadParameter(
            "give the whole id, as `sayso pending` or `sayso triage` lists it."
        )
    return text.lower()


def params(source: str) -> Json:
    """Read a JSON object given as text, as @FILE, or as - for stdin."""
    try:
        if source == "-":
            source = sys.stdin.buffer.read().decode()
        elif source.startswith("@"):
            source = Path(source[1:]).read_bytes().decode()
        value = json.loads(
            source.removeprefix("\ufeff"),
            object_pairs_hook=_without_duplicates,
            parse_float=_finite,
            parse_constant=_finite,
        )
    except OSError as error:
        raise click.BadParameter(f"cannot read {error.filename!r}: {error.strerror}.") from None
    except RecursionError:
        raise click.BadParameter("the JSON is nested too deeply.") from None
    except ValueError as error:
        raise click.BadParameter(
            f"not valid UTF-8 JSON: {error}. Give one object, with no comments, trailing commas "
            "or code fence."
        ) from None
    if not isinstance(value, dict):
        raise click.BadParameter("""give a JSON object, such as '{"service": "web"}'.""")
    return value


def _without_duplicates(pairs: list[tuple[str, Any]]) -> Json:
    # Parsers disagree on which copy wins, so the approved value might not be the one used.
    found: Json = {}
    for name, value in pairs:
        if name in found:
            raise ValueError(f"the key {name!r} appears twice")
        found[name] = value
    return found


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return number


def _stack(*decorators: Callable[[Verb], Verb]) -> Callable[[Verb], Verb]:
    def apply(verb: Verb) -> Verb:
        for decorator in reversed(decorators):
            verb = decorator(verb)
        return verb

    return apply


def _remember(context: click.Context, option: click.Parameter, value: object) -> None:
    # Only a given value is kept, so the option works before the verb as well as after it.
    if value:
        setattr(context.obj, str(option.name), value)


common = _stack(
    click.option(
        "--json",
        "as_json",
        is_flag=True,
        expose_value=False,
        callback=_remember,
        help="Print the result or the error as JSON.",
    ),
    click.option(
        "--profile",
        "profile_name",
        metavar="NAME|PATH",
        expose_value=False,
        callback=_remember,
        help="Take the URL and key from this private file.",
    ),
    click.pass_obj,
)

ttl_option = click.option(
    "--ttl", "ttl_seconds", type=duration, metavar="TIME", help="Expire sooner: 90s, 15m, 2h."
)
no_wait_option = click.option(
    "--no-wait", is_flag=True, help="Print the request's id and return at once."
)

ask_options = _stack(
    click.option("--reason", required=True, metavar="WHY", help="Shown to the approver."),
    click.option("--risk", type=click.Choice(RISKS), help="Raise the configured risk."),
    ttl_option,
    click.option("--again", is_flag=True, help="Repeat an ask that expired unanswered."),
)

request_id = click.argument("request_id", metavar="ID", type=uuid)


def params_option(purpose: str) -> Callable[[Verb], Verb]:
    return click.option("--params", type=params, metavar="JSON|@FILE|-", help=purpose)
