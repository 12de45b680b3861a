"""A second process, which withdraws a waiting hook's card once a yes could no longer run the call.

That is when the hook is killed outright, as Codex does at the end of a turn, or its host has gone.
"""

import json
import os
import sys
from contextlib import suppress

from sayso.client import Asked, Client
from sayso.errors import SaysoError
from sayso.profile import Profile
from sayso.transport import Transport

LOOK_EVERY = 1000  # milliseconds


class Watcher:
    def __init__(self, found: Profile, asked: Asked) -> None:
        self._is_needed = asked.created and asked.request["status"] == "pending"
        self._order = [found.url, found.key, found.ca, asked.request["id"], os.getppid()]

    def __enter__(self) -> None:
        if not self._is_needed:
            return
        from subprocess import DEVNULL, PIPE, Popen  # only a call that waits pays for this

        # In a session of its own, since hosts kill the hook's whole group. The key goes by pipe.
        argv = [sys.executable, "-E", "-P", "-m", __name__]
        self._process = Popen(argv, stdin=PIPE, stderr=DEVNULL, bufsize=0, start_new_session=True)
        assert self._process.stdin
        self._process.stdin.write(json.dumps(self._order).encode() + b"\n")

    def __exit__(self, *_: object) -> None:
        if self._is_needed:
            self._process.communicate(b"The hook has this in hand.")


def _watch() -> None:
    import select

    if os.fork():  # Some hosts kill the hook's descendants too.
        return
    with open(0, "rb", buffering=0) as hook:
        url, key, ca, request_id, parent = json.loads(hook.readline())
        ends = select.poll()
        ends.register(0, select.POLLIN)
        ends.register(1, select.POLLHUP)  # the hook's stdout, which the host reads
        while not (ready := dict(ends.poll(LOOK_EVERY))) and _is_running(parent):
            pass
        if 0 in ready and hook.read(1):
            return
    os.close(1)  # A host may be waiting for the end of it.
    with suppress(SaysoError):
        Client(Transport(url, key, ca)).cancel(request_id)


def _is_running(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True


if __name__ == "__main__":
    _watch()
    os._exit(0)
