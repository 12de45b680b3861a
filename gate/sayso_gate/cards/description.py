"""What a kind of request says about one action, for its card."""

from collections.abc import Iterable
from typing import NamedTuple


class Description(NamedTuple):
    """Made for every line of a list, so whatever is costly belongs in a generator.

    An agent's text gets in only through a `BodyWriter`.
    """

    verb: str  # in the gate's own words: "run as root", "push", "email"
    subject: str  # what it is done to, from `BodyWriter.gist`
    lines: Iterable[str]  # the body: all that changes what runs
    warnings: Iterable[str] = ()  # short sentences in the gate's own words
    routine: str = ""  # one line for what the body leaves out. A phone may drop it
    remarks: Iterable[str] = ()  # background, which follows the reason and may be cut
    folder: str = ""  # where it happens, if the params say
