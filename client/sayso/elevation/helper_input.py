"""What the caller hands to the helper. It travels on stdin, unseen by `ps` and sudo's log."""

import json
from dataclasses import asdict

from sayso.elevation.command import Command
from sayso.errors import Invalid, Json

MAX_BYTES = 4 << 20


def encode(token: str, command: Command) -> bytes:
    return json.dumps({"token": token, **asdict(command)}).encode()


def decode(data: bytes) -> tuple[str, Command]:
    try:
        given: Json = json.loads(data) if len(data) <= MAX_BYTES else {}
        match given:
            case {"token": token, "argv": [_, *_] as argv, "run_as": user, "env": {**env}, **more}:
                words = [token, user, *argv, *env, *env.values()]
                if not more and all(isinstance(w, str) and b"\0" not in w.encode() for w in words):
                    return token, Command(argv, user, given["env"])
    except (ValueError, RecursionError):
        pass
    raise Invalid(
        "bad_helper_input", "The elevation helper cannot read its input. Use: sayso run --as"
    )
