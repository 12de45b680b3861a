"""A module for each thing that a host calls the hook about. `hosts.Event` names them."""

from sayso.errors import Json
from sayso.hook.deadline import Deadline
from sayso.hook.hosts import Host
from sayso.light_typing import NamedTuple


class Run(NamedTuple):
    """What a handler's `answer` is given."""

    host: Host
    fields: Json  # stdin, parsed
    profile: str | None  # None for the one in the environment
    deadline: Deadline
