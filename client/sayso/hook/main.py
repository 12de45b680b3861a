"""One run of the hook. A host runs the tool if its hook fails, so every way out is an answer."""

import json
import os
import sys
from importlib import import_module

from sayso.errors import Invalid, Json, SaysoError
from sayso.hook.deadline import Deadline, Stopped
from sayso.hook.hosts import Host, fields_of
from sayso.light_typing import NoReturn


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
    """The answer to the event on stdin."""
    event = host.events[0]
    try:
        timeout, given = _options(host, options)
        with Deadline(timeout):
            stdin = sys.stdin.buffer.read()
        fields = fields_of(stdin)
        event = host.event_named(fields.get("hook_event_name"))
        # Imported here so that a broken installation blocks too.
        from sayso.hook import installed
        from sayso.hook.events import Run

        chosen = installed.choose(host, fields, given.get("--projects"), given.get("--profile"))
        if chosen is None:
            return host.allowed_by_policy if event is host.events[0] else None
        with Deadline(min(timeout, chosen.timeout or timeout)) as deadline:
            handler = import_module(f"sayso.hook.events.{event.handler}")
            answer: Json | None = handler.answer(Run(host, fields, chosen.profile, deadline))
            return answer
    except SaysoError as error:
        why = error.detail
        if error.code == "session_stopped" and host.can_be_halted and event is host.events[0]:
            return (event.on_failure(why) or {}) | {"continue": False, "stopReason": why}
    except Stopped as stop:
        why = str(stop)
    except BaseException as error:
        why = f"The hook failed with {type(error).__name__}: {error}. Tell the user."
    return event.on_failure(f"sayso blocked this call. {why}")


def _options(host: Host, options: list[str]) -> tuple[int, dict[str, str]]:
    given = dict(zip(options[::2], options[1::2], strict=False))
    timeout = given.pop("--timeout", str(host.default_timeout))
    is_known = given.keys() <= {"--profile", "--projects"} and not len(options) % 2
    if not (is_known and timeout.isdecimal() and int(timeout)):
        usage = f"Usage: sayso hook {host.name} [--timeout SECONDS] [--profile NAME|PATH]"
        raise Invalid("usage", usage)
    return int(timeout), given
