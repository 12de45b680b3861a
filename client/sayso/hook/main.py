"""One run of the hook. A host runs the tool if its hook fails, so every way out is an answer."""

import json
import os
import sys
from typing import NoReturn

from sayso.errors import Invalid, Json, SaysoError
from sayso.hook.deadline import Deadline, Stopped
from sayso.hook.hosts import Host


def run_and_exit(host: Host, options: list[str]) -> NoReturn:
    code = 2  # With text on stderr, this blocks in every host.
    try:
        if (answer := decide(host, options)) is not None:
            print(json.dumps(answer), flush=True)
        code = 0
    except BaseException:
        print("sayso: the hook could not give its answer.", file=sys.stderr, flush=True)
    finally:
        os._exit(code)  # The interpreter's teardown would only delay the tool.


def decide(host: Host, options: list[str]) -> Json | None:
    """The answer to the tool call on stdin."""
    try:
        timeout, profile_name = _options(host, options)
        with Deadline(timeout) as deadline:
            # Imported here so that a broken installation blocks too.
            from sayso.hook import asking, call

            asked = call.parse(host, sys.stdin.buffer.read())
            by_person = asking.get_approval(asked, profile_name, deadline)
            return host.allowed_by_person if by_person else host.allowed_by_policy
    except SaysoError as error:
        why = error.detail
    except Stopped as stop:
        why = str(stop)
    except BaseException as error:
        why = f"The hook failed with {type(error).__name__}: {error}. Tell the user."
    return host.block(f"sayso blocked this call. {why}")


def _options(host: Host, options: list[str]) -> tuple[int, str | None]:
    given = dict(zip(options[::2], options[1::2], strict=False))
    timeout = given.pop("--timeout", str(host.default_timeout))
    profile_name = given.pop("--profile", None)
    if given or len(options) % 2 or not timeout.isdecimal() or not int(timeout):
        usage = f"Usage: sayso hook {host.name} [--timeout SECONDS] [--profile NAME|PATH]"
        raise Invalid("usage", usage)
    return int(timeout), profile_name
