"""Options that several verbs share, and the parsing of their values."""

import json
import math
import re
import sys
from collections.abc import Callable

from sayso.cli.parsing import Parameter, UsageError, argument, flag, option
from sayso.errors import Json
from sayso.light_typing import Any

RISKS = ("trivial", "low", "medium", "high", "critical")
UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def duration(text: str) -> int:
    found = re.fullmatch(r"([1-9][0-9]{0,8})([smhd]?)", text.lower())
    if not found:
        raise UsageError("give a time such as 90s, 15m or 2h.")
    return int(found[1]) * UNITS[found[2]]


def uuid(text: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", text.lower()):
        raise UsageError("give the whole id, as `sayso pending` or `sayso triage` lists it.")
    return text.lower()


def params(source: str) -> Json:
    """Read a JSON object given as text, as @FILE, or as - for stdin."""
    try:
        if source == "-":
            source = sys.stdin.buffer.read().decode()
        elif source.startswith("@"):
            with open(source[1:], "rb") as file:  # noqa: PTH123 (pathlib is slow to import)
                source = file.read().decode()
        value = json.loads(
            source.removeprefix("\ufeff"),
            object_pairs_hook=_without_duplicates,
            parse_float=_finite,
            parse_constant=_finite,
        )
    except OSError as error:
        raise UsageError(f"cannot read {error.filename!r}: {error.strerror}.") from None
    except RecursionError:
        raise UsageError("the JSON is nested too deeply.") from None
    except ValueError as error:
        raise UsageError(
            f"not valid UTF-8 JSON: {error}. Give one object, with no comments, trailing commas "
            "or code fence."
        ) from None
    if not isinstance(value, dict):
        raise UsageError("""give a JSON object, such as '{"service": "web"}'.""")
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


def number(least: int, most: float = math.inf) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not (re.fullmatch(r"[0-9]{1,18}", text) and least <= int(text) <= most):
            upwards = "up" if most == math.inf else f"to {most}"
            raise UsageError(f"give a whole number from {least} {upwards}.")
        return int(text)

    return convert


ttl_option = option(
    "--ttl", "ttl_seconds", type=duration, metavar="TIME", help="Expire sooner: 90s, 15m, 2h."
)
no_wait_option = flag("--no-wait", help="Print the request's id and return at once.")

ask_options = (
    option("--reason", required=True, metavar="WHY", help="Shown to the approver."),
    option("--risk", choices=RISKS, help="Raise the configured risk."),
    ttl_option,
    flag("--again", help="Repeat an ask that expired unanswered."),
)

request_id = argument("request_id", metavar="ID", type=uuid)


def params_option(purpose: str) -> Parameter:
    return option("--params", type=params, metavar="JSON|@FILE|-", help=purpose)
