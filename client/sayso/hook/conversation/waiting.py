"""Decides when to turn to a person who may have left an interactive session, and how to wait."""

import os
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress

from sayso.hook.conversation.messenger import LOOK_EVERY, Messenger
from sayso.hook.conversation.presence import Presence
from sayso.hook.hosts import Talk

QUEUE_SECONDS = 60


class Waiting:
    def __init__(self, talk: Talk, presence: Presence, messenger: Messenger) -> None:
        self._talk, self._presence, self._messenger = talk, presence, messenger
        # Nobody has touched the terminal since the last card, so the person is elsewhere.
        self._is_known_away = messenger.turn_files.has_posted_since(presence.last_key())

    def seems_away(self) -> bool:
        return self._is_known_away or not self._presence.is_attended()

    def has_moved_on(self) -> bool:
        """A key alone does not count: a terminal sends one when its screen locks, for example."""
        return self._presence.has_ended() or self._messenger.turn_files.is_outdated()

    def must_release_agent(self) -> bool:
        """For a wait during which the agent stands still."""
        return self.has_moved_on() or self._presence.has_had_a_key()

    def goes_unseen(self) -> bool:
        """Gives someone who is reading at the terminal the time to press a key."""
        end = time.monotonic() + (0 if self._is_known_away else self._presence.away_after)
        while not self.must_release_agent():
            if time.monotonic() >= end:
                return True
            time.sleep(LOOK_EVERY)
        return False

    def in_background(self, reach: Callable[[], str | None]) -> None:
        """Returns at once. If nobody looks, another process reaches them, and queues the reply."""
        if child := os.fork():
            os.waitpid(child, 0)
            return
        with suppress(BaseException):
            os.setsid()
            for each in range(3):  # The host waits for the end of the hook's output.
                os.dup2(os.open(os.devnull, os.O_RDWR), each)
            middle = os.getpid()
            if not os.fork():
                while os.getppid() == middle:  # A card is withdrawn when its hook's parent goes.
                    time.sleep(LOOK_EVERY)
                if self.goes_unseen() and (words := reach()):
                    self._queue(words)
        os._exit(0)

    def _queue(self, words: str) -> None:
        assert self._talk.queue
        argv = [self._presence.agent.words[0], *self._talk.queue(self._messenger.session, words)]
        try:
            subprocess.run(argv, check=True, timeout=QUEUE_SECONDS)
        except (OSError, ValueError, subprocess.SubprocessError):
            self._messenger.tell("sayso could not hand your words to the agent. Use its terminal.")
        else:
            self._messenger.report("working")
