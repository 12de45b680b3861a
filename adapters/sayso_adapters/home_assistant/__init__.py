"""Home Assistant: approvals in its Companion apps, and a target that calls a service."""

from sayso_adapters.home_assistant.settings import HomeAssistantConfig, HomeAssistantPhone
from sayso_adapters.home_assistant.target import HomeAssistantTarget
from sayso_adapters.provider import ChannelParts, Provider, TargetParts

PROVIDER = Provider(
    "home_assistant",
    ChannelParts(
        HomeAssistantConfig,
        HomeAssistantPhone,
        "channel:HomeAssistantChannel",
        "setup:home_assistant",
    ),
    TargetParts(HomeAssistantTarget, "sender:send", "target_checks:examine"),
)
