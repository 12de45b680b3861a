"""Posts one session's questions and notices, and waits for the person's answer."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Thread

from sayso import profile
from sayso.client import Asked, Client
from sayso.errors import Json, SaysoError, Unreachable
from sayso.hook.conversation.turn_files import TurnFiles
from sayso.hook.deadline import Stopped
from sayso.hook.events import Run
from sayso.hook.watcher import Watcher
from sayso.project import project_around
from sayso.transport import Transport

LOOK_EVERY = 0.1  # seconds
LONGEST_PAUSE = 2.0  # for a rate limit, while the agent waits for the hook
LONGEST_TEXT = 100_000  # The gate cuts a notice much shorter, once it has masked it.


class Messenger:
    def __init__(self, run: Run) -> None:
        self._deadline = run.deadline
        self._profile = found = profile.load(run.profile)
        self._client = Client(Transport(found.url, found.key, found.ca, _pause_briefly))
        self.session = printable(run.fields.get("session_id"))[:200]
        folder = printable(run.fields.get("cwd")) or os.getcwd()  # noqa: PTH109
        self._project = project_around(os.path.realpath(folder))
        self.turn_files = TurnFiles(self.session)

    def report(self, state: str) -> None:
        if self.session:
            self._client.report_session(self.session, state, self._project)

    def tell(self, text: str) -> None:
        self._client.notify(text[:LONGEST_TEXT], **self._origin())

    def notify(self, text: str, seconds: int, is_over: Callable[[], bool]) -> str | None:
        """The person's reply, if one comes."""
        ttl = min(seconds, self._deadline.timeout)
        text = text[:LONGEST_TEXT]
        return self._answer(
            lambda: self._client.notify(text, reply=True, ttl_seconds=ttl, **self._origin()),
            is_over,
        )

    def ask(
        self, text: str, choices: list[Json], multiple: bool, is_over: Callable[[], bool]
    ) -> str | None:
        ttl = self._deadline.timeout
        return self._answer(
            lambda: self._client.question(
                text, choices, multiple=multiple, ttl_seconds=ttl, **self._origin()
            ),
            is_over,
        )

    def _origin(self) -> Json:
        return {"session": self.session or None, "project": self._project}

    def _answer(self, post: Callable[[], Asked], is_over: Callable[[], bool]) -> str | None:
        """Whatever ends the wait withdraws the card, since an answer could reach nobody then."""
        self._deadline.hold()
        asked = post()
        latest = [asked.request]
        waiting = Thread(target=self._wait, args=(latest,), daemon=True)
        with suppress(Stopped), Watcher(self._profile, asked):
            self._deadline.release()
            self.turn_files.note_posted()
            waiting.start()
            while waiting.is_alive() and not is_over():
                waiting.join(LOOK_EVERY)
        if latest[-1]["status"] == "cancelled" and not (asked.created or is_over()):
            return self._answer(post, is_over)  # It joined the card of a turn that has now let go.
        if latest[-1]["status"] == "pending" and asked.created:
            with suppress(SaysoError, Stopped):
                self._client.cancel(asked.request["id"])
            with suppress(SaysoError, Stopped):  # An answer may have come just before.
                latest.append(self._client.get(asked.request["id"]))
        answers = (each["answer"]["text"] for each in latest if each["status"] == "answered")
        return next(answers, None)

    def _wait(self, latest: list[Json]) -> None:
        found = self._profile
        with suppress(SaysoError):
            latest.append(Client(Transport(found.url, found.key, found.ca)).wait(latest[0]))


def _pause_briefly(seconds: float, why: SaysoError) -> None:
    if seconds > LONGEST_PAUSE and not isinstance(why, Unreachable):
        raise why
    time.sleep(seconds)


def printable(value: object) -> str:
    """An agent's text, without the few characters that the gate would refuse."""
    if not isinstance(value, str):
        return ""
    return value.replace("\0", "").encode(errors="replace").decode().strip()
