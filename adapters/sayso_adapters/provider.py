"""What a provider's folder offers to the rest of sayso.

Settings are classes, since each start reads the config. All else is named as `module:name` within
the folder, and is imported only when it is used.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

from sayso_config.channels import ChannelSettings
from sayso_config.targets.base import TargetTable


@dataclass(frozen=True, slots=True)
class ChannelParts:
    settings: type[ChannelSettings]
    account: object  # the type of a person's own setting there: an `Account`, or a checked `str`
    channel: str  # a `Channel`
    setup: str  # a click command that takes a `Setup`


@dataclass(frozen=True, slots=True)
class TargetParts:
    settings: type[TargetTable]
    send: str  # an async function of a `SendContext` and those settings
    examine: str  # the same of a `CheckContext`. It returns findings, and has no effect


@dataclass(frozen=True, slots=True)
class Provider:
    name: str  # of its folder, its table under [channels], a person's key, and its targets' type
    channel: ChannelParts | None = None
    target: TargetParts | None = None
    verbs: Mapping[str, str] = field(default_factory=dict)  # like `setup`; `saysod` lists each

    def load(self, part: str) -> Any:
        return resolve_name(f"{__package__}.{self.name}.{part}")
