"""What the caller hands to the helper. It travels on stdin, unseen by `ps` and sudo's log."""

import json
from dataclasses import asdict

from sayso.elevation.command import Command
from sayso.errors import Invalid, Json

MAX_BYTES = 4 << 20
# What the helper prints when it checks itself. It changes whenever binding does.
VERSION = "2"


def encode(token: str, command: Command) -> bytes:
    return json.dumps({"token": token, **asdict(command)}).encode()


def decode(data: bytes) -> tuple[str, Command]:
    try:
        given: Json = json.loads(data) if len(data) <= MAX_BYTES else {}
        given = {"stdin": "", "show": []} | given
        match given:
            case {
                "token": token,
                "argv": [_, *_] as argv,
                "run_as": user,
                "env": dict(env),
                "stdin": stdin,
                "show": list(show),
                **more,
            } if not more:
                words = [token, user, stdin, *argv, *show, *env, *env.values()]
                if all(isinstance(word, str) and b"\0" not in word.encode() for word in words):
                    return token, Command(list(argv), user, env, stdin, show)
    except (ValueError, TypeError, RecursionError):
        pass
    raise Invalid(
        "bad_helper_input", "The elevation helper cannot read its input. Use: sayso run --as"
    )
