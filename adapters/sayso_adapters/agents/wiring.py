"""What the wiring of every agent is made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

from sayso.errors import Json
from sayso.hook.hosts import HOSTS
from sayso.hook.install import entries
from sayso_adapters.door.sites import Model

HOME = Path("/sayso/home")
BRIEFING = Path("/sayso/briefing.md")
HOOK_SECONDS = 3600


@dataclass(frozen=True, slots=True)
class Wiring:
    """Every path is one inside the sandbox."""

    models: Sequence[Model] = ()
    chatter: Sequence[str] = ()  # hosts and paths that the door refuses with no card
    without_key: str = ""  # what to tell a user who has set none
    arguments: Sequence[str] = ()  # go before the user's own
    replaced_by: Sequence[str] = ()  # the user's options with which those would clash
    environment: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[Path, str] = field(default_factory=dict)  # read-only
    answers: Mapping[Path, Json] = field(default_factory=dict)  # merged into its own JSON files
    personal: Sequence[str] = ()  # the user's instructions and skills, relative to their home

    def with_arguments(self, given: Sequence[str]) -> list[str]:
        clashes = any(word.partition("=")[0] in self.replaced_by for word in given)
        return [*(() if clashes else self.arguments), *given]


def briefing() -> str:
    return (files(__package__) / "briefing.md").read_text()


def own_login(how: str) -> str:
    return f"With no key set, it holds its own login in that home. To sign in, {how}."


def hook(host: str) -> dict[str, list[Json]]:
    """The `hooks` of a host's settings."""
    command = f"/sayso/bin/sayso hook {host} --timeout {HOOK_SECONDS}"
    listed = entries.for_events(HOSTS[host], command, HOOK_SECONDS)
    # Inside, the agent's own permission prompts are off, but for those that are questions.
    # The launcher reports the end of the session.
    asks = "|".join(HOSTS[host].talk.asked_by_request)
    hooks = {}
    for event in HOSTS[host].events:
        if event.handler == "permission" and asks:
            hooks[event.name] = [listed[event.name] | {"matcher": asks}]
        elif event.handler not in ("permission", "session_end"):
            hooks[event.name] = [listed[event.name]]
    return hooks
