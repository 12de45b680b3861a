"""What the wiring of every agent is made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sayso.errors import Json
from sayso_adapters.door.sites import Model

HOME = Path("/sayso/home")
BRIEFING = Path("/sayso/briefing.md")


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
    return Path(__file__).with_name("briefing.md").read_text()


def own_login(how: str) -> str:
    return f"With no key set, it holds its own login in that home. To sign in, {how}."
