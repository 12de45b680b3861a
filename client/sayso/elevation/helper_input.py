"""What the caller hands to the helper.

Others can read a command line, and sudo may log stdin. So stdin need only name a private file.
"""

import json
import os
import tempfile
from dataclasses import asdict
from pathlib import Path

from sayso.elevation.command import Command
from sayso.errors import Invalid, Json

MAX_BYTES = 4 << 20
# What the helper prints when it checks itself. It changes whenever binding does.
VERSION = "2"


def encode(token: str, command: Command) -> bytes:
    return json.dumps({"token": token, **asdict(command)}).encode()


def save(data: bytes) -> bytes:
    """Write a file that only this user can read, and return its path."""
    with tempfile.NamedTemporaryFile(prefix="sayso-", delete=False) as file:
        file.write(data)
    return os.fsencode(file.name)


def load(stdin: bytes) -> bytes:
    """Read and delete the file that `stdin` names, if it names one. Use the caller's rights."""
    if not stdin.startswith(b"/"):
        return stdin
    try:
        with (path := Path(os.fsdecode(stdin))).open("rb") as file:
            path.unlink()
            return file.read(MAX_BYTES + 1)
    except (OSError, ValueError):
        return b""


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
