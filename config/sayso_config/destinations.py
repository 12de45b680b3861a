"""Turns the names in a route's `to` into destinations."""

from sayso_config.schema import Config
from sayso_gate.outbox.destinations import channel_of, owner_of
from sayso_gate.permission import APPROVE


def people_at(config: Config, destination: str) -> list[str]:
    """The approvers who can answer there."""
    return [
        name
        for name, principal in config.principals.items()
        if owner_of(destination) in (None, name)
        and channel_of(destination) in principal.accounts
        and APPROVE in config.capabilities_of(name)
    ]


def destinations_for(config: Config, written: str) -> list[str]:
    """What an entry in a route's `to` stands for. Raises ValueError with the fix."""
    kind, _, address = written.partition(":")
    kind, name = kind.lower().replace("-", "_"), address.removeprefix("@")
    settings = config.channels.switched_on.get(kind)
    if settings is None:
        raise ValueError(f"there is no [channels.{kind}]: add it, or name another channel")
    if shared := settings.shared_address(address):
        return [f"{kind}:{shared}"]
    people = people_at(config, kind)
    if name and name not in people:
        raise ValueError(f"{name} is not an approver with a `{kind}` setting under [principals]")
    return [f"{kind}:@{person}" for person in people if name in ("", person)]


def shared_addresses(config: Config, kind: str) -> set[str]:
    """Each address on one channel at which several people may be shown cards."""
    written = [*config.channels.switched_on, *(to for route in config.routes for to in route.to)]
    return {
        destination.partition(":")[2]
        for each in written
        for destination in destinations_for(config, each)
        if channel_of(destination) == kind and not owner_of(destination)
    }


def report_destination(config: Config, name: str) -> str | None:
    """A person's own destination, on the channel that they chose or else on their first."""
    chosen = config.principals[name].report_on
    own = (f"{kind}:@{name}" for kind in config.channels.switched_on if chosen in (None, kind))
    return next((destination for destination in own if people_at(config, destination)), None)
