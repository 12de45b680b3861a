"""Builds the conditions of a search."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from sayso_gate.history import Readable
from sayso_gate.sessions.records import AgentSession


class Where(NamedTuple):
    sql: str = "TRUE"
    args: tuple[str | float, ...] = ()

    def also(self, condition: str, given: str | float | None) -> "Where":
        """Adds the condition only if something is given. Text or a time is its argument."""
        if not given and not isinstance(given, float):
            return self
        args = () if given is True else (given,)
        return Where(f"{self.sql} AND {condition}", self.args + args)


def like_literal(text: str) -> str:
    """For `LIKE ? ESCAPE '!'`."""
    return re.sub(r"[!%_]", r"!\g<0>", text)


def actions_other_than(patterns: Iterable[str]) -> Where:
    where = Where()
    for pattern in patterns:
        like = like_literal(pattern.lower()).replace("*", "%")
        where = where.also("action NOT LIKE ? ESCAPE '!'", like)
    return where


def within(readable: Readable) -> Where:
    if not readable.is_approver:
        return Where("requester = ?", (readable.name,)).also("session = ?", readable.session)
    others = actions_other_than(readable.hidden_actions).also(
        "risk <> 'critical' AND human_decides = 0", not readable.is_human
    )
    if others == Where():
        return others
    return Where(f"(requester = ? OR ({others.sql}))", (readable.name, *others.args))


def in_session(readable: Readable, session: AgentSession) -> Where:
    return within(readable).also("session = ?", session.name).also("requester = ?", session.agent)
