"""Discord: cards, buttons and slash commands, and a target that posts a message."""

from sayso_adapters.discord.settings import DiscordConfig, Snowflake
from sayso_adapters.discord.target import DiscordTarget
from sayso_adapters.provider import ChannelParts, Provider, TargetParts

PROVIDER = Provider(
    "discord",
    ChannelParts(DiscordConfig, Snowflake, "channel:DiscordChannel", "setup:discord"),
    TargetParts(DiscordTarget, "sender:send", "target_checks:examine"),
    verbs={"pair": "setup:pair"},
)
