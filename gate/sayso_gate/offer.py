"""An offer: a standing grant that the gate drafts for a card, and that reaches past one action."""

from datetime import timedelta
from enum import Enum, auto
from typing import NamedTuple


class Scope(Enum):
    SESSION = auto()
    PROJECT = auto()


class Draft(NamedTuple):
    """A kind's part of an offer. It covers an action only if the kind drafts the same for that.

    A phone shows it without the whole action, so its words must be enough to say yes by.
    """

    id: str  # up to ten letters, so that a button can carry it
    label: str  # for a button
    scope: Scope
    may: str  # what the agent may then do, in words that follow "may"
    bound_to: tuple[object, ...]  # all that a later action must have in common with this one


class Part(NamedTuple):
    """One of the grants that an offer gives."""

    key: str  # it is stored under this, as another grant is under a digest
    text: str


class Offer(NamedTuple):
    id: str
    label: str
    text: str  # its whole reach
    parts: tuple[Part, ...]
    scope: Scope
    lasts: timedelta
