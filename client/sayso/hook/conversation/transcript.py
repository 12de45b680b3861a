"""Finds the last message, for a host that hands over all that it has said since the prompt."""

import json
import os
from contextlib import suppress
from pathlib import Path

TAIL = 1 << 20  # bytes


def last_message(said: str, transcript: object) -> str:
    if not (isinstance(transcript, str) and (path := Path(transcript)).is_file()):
        return said
    with suppress(OSError), path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - TAIL))
        for line in reversed(file.read().splitlines()):
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                if (text := json.loads(line)["content"].strip()) and said.endswith(text):
                    return str(text)
    return said
