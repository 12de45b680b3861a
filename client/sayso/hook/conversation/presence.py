"""How the agent was started, and whether a person is at its terminal."""

import os
import select
import time
from enum import Enum, auto
from pathlib import PurePath

from sayso.errors import Invalid
from sayso.hook.conversation import processes
from sayso.hook.conversation.processes import Process
from sayso.hook.conversation.terminal import Terminal, opened
from sayso.hook.hosts import Talk

AWAY_AFTER = "SAYSO_AWAY_AFTER"
REPLY_WAIT = "SAYSO_REPLY_WAIT"
USUALLY_AWAY_AFTER = 120
SHORTEST_REPLY_WAIT = 60


class Mode(Enum):
    INTERACTIVE = auto()
    HEADLESS = auto()  # it exits when its turn ends
    DRIVEN = auto()  # by an editor or a program, which shows its messages and must not wait


class Presence:
    def __init__(self, talk: Talk, agent: Process, others: list[Process]) -> None:
        self.agent = agent
        self.away_after = _seconds(AWAY_AFTER, USUALLY_AWAY_AFTER)
        # A wait as long as the run keeps a long job within reach, and a script of short ones going.
        self.reply_wait = _seconds(REPLY_WAIT, max(SHORTEST_REPLY_WAIT, round(agent.age)))
        words = {word.partition("=")[0] for word in agent.words[1:]}
        # A daemon has no terminal. Its sessions are shown by other processes of the same program.
        self.shown_by = [agent]
        if talk.daemon_word in words:
            self.shown_by = [e for e in others if e.terminal and _program(e) == _program(agent)]
        found = (opened(each.terminal) for each in self.shown_by)
        self.terminals: list[Terminal] = [each for each in found if each]
        has_screen = any(each.shows_a_screen for each in self.terminals)
        if talk.daemon_word in words:
            self.mode = Mode.INTERACTIVE if has_screen else Mode.DRIVEN
        elif words.intersection(talk.driven_words):
            self.mode = Mode.DRIVEN
        elif words.intersection(talk.headless_words) or not has_screen:
            self.mode = Mode.HEADLESS
        else:
            self.mode = Mode.INTERACTIVE

    def last_key(self) -> float:
        return max((each.last_key() for each in self.terminals), default=0)

    def is_attended(self) -> bool:
        return time.time() - self.last_key() < self.away_after

    def has_had_a_key(self) -> bool:
        return any(each.has_had_a_key() for each in self.terminals)

    def has_ended(self) -> bool:
        return not any(each.is_running() for each in self.shown_by)


def find_presence(talk: Talk, host_name: str) -> Presence:
    running = processes.of_this_user()
    agent = running.get(os.getppid())
    while agent and _is_the_hooks_shell(agent, host_name):
        agent = running.get(agent.parent)
    # An orphan has a new parent, which must not pass for a headless agent.
    if agent is None or not _is_output_read():
        raise Invalid("no_agent", "The agent's process is gone, or is another user's.")
    return Presence(talk, agent, list(running.values()))


def _is_output_read() -> bool:
    output = select.poll()
    output.register(1, select.POLLHUP)
    return not any(what & (select.POLLHUP | select.POLLERR) for _, what in output.poll(0))


def _is_the_hooks_shell(process: Process, host_name: str) -> bool:
    return _program(process).endswith("sh") and f" hook {host_name}" in " ".join(process.words)


def _program(process: Process) -> str:
    return PurePath(process.words[0]).name


def _seconds(variable: str, default: int) -> int:
    if not (given := os.environ.get(variable, "").strip()):
        return default
    if not (given.isdecimal() and len(given) < 10):
        raise Invalid("usage", f"{variable} must be a whole number of seconds, such as 300.")
    return int(given)
