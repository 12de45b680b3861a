"""Adds the providers' own tables to the schema, which knows no provider itself."""

import operator
from collections.abc import Mapping
from functools import reduce
from typing import Annotated, Any

from pydantic import Field, create_model

from sayso_config.channels import Channels, ChannelSettings
from sayso_config.schema import Config, PrincipalConfig
from sayso_config.targets.base import TargetTable
from sayso_config.values import Name


def schema_with(
    channels: Mapping[str, type[ChannelSettings]],
    accounts: Mapping[str, object],
    targets: Mapping[str, type[TargetTable]],
) -> type[Config]:
    """By a provider's name: [channels.NAME], a principal's key NAME, and targets of type NAME."""
    all_channels = create_model("Channels", __base__=Channels, **_optional(channels))
    principal: Any = create_model("Principal", __base__=PrincipalConfig, **_optional(accounts))
    by_type = Field(discriminator="type")
    target: Any = Annotated[reduce(operator.or_, targets.values()), by_type]
    schema = create_model(
        "Config",
        __base__=Config,
        channels=(all_channels, Field(default_factory=all_channels)),
        principals=(dict[Name, principal], Field(default_factory=dict)),
        targets=(dict[Name, target], Field(default_factory=dict)),
    )
    schema.target_types = tuple(targets)
    return schema


def _optional(types: Mapping[str, Any]) -> dict[str, Any]:
    return {key: (each | None, None) for key, each in types.items()}
