"""ntfy: approvals from a phone, and a target that publishes to a topic."""

from sayso_adapters.ntfy.settings import NtfyConfig, NtfyPhone
from sayso_adapters.ntfy.target import NtfyTarget
from sayso_adapters.provider import ChannelParts, Provider, TargetParts

PROVIDER = Provider(
    "ntfy",
    ChannelParts(NtfyConfig, NtfyPhone, "channel:NtfyChannel", "setup:ntfy"),
    TargetParts(NtfyTarget, "sender:send", "target_checks:examine"),
)
