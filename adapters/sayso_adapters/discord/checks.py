"""Whether Discord's side agrees with the config."""

from collections.abc import Iterator

from sayso_adapters.discord.permissions import THREADS, invite_link, is_private, lacks_for_threads
from sayso_adapters.discord.settings import DiscordConfig
from sayso_adapters.discord.wire.errors import DiscordError
from sayso_adapters.discord.wire.rest import Json, Rest
from sayso_adapters.finding import Finding
from sayso_config.destinations import shared_addresses
from sayso_config.schema import Config

PUBLIC_BOT = Finding(
    "discord application",
    "Public Bot is on, so anyone can add the bot to a server of their own",
    "in the Developer Portal, set Install Link to None under Installation, "
    "then turn Public Bot off under Bot",
    is_warning=True,
)


def contradictions(settings: DiscordConfig, application: Json) -> Iterator[Finding]:
    """Each of these leaves cards that post, with buttons that do nothing."""
    if application.get("id") != settings.application_id:
        yield Finding(
            "discord application",
            "the token belongs to another application",
            f'set channels.discord.application_id = "{application.get("id")}"',
        )
    has_endpoint = bool(application.get("interactions_endpoint_url"))
    if settings.mode == "gateway" and has_endpoint:
        yield Finding(
            "discord mode",
            "the application has an Interactions Endpoint URL, so no press reaches the Gateway",
            'clear that URL in the Developer Portal, or set channels.discord.mode = "http"',
        )
    if settings.mode == "http" and not has_endpoint:
        yield Finding(
            "discord mode",
            "the application has no Interactions Endpoint URL, so no press reaches sayso",
            f"in the Developer Portal, set it to a public address of {settings.listen}"
            '/interactions, or set channels.discord.mode = "gateway"',
        )
    key = application.get("verify_key")
    if settings.mode == "http" and key != (settings.public_key or "").lower():
        yield Finding(
            "discord key",
            "the public key is not the application's, so every press is refused",
            f'set channels.discord.public_key = "{key}"',
        )


async def examine(rest: Rest, config: Config, settings: DiscordConfig) -> list[Finding]:
    try:
        application = await rest.application()
    except DiscordError as error:
        return [Finding("discord", "the bot cannot sign in", str(error))]
    findings = list(contradictions(settings, application))
    findings = findings or [Finding("discord", f"the bot signs in, in {settings.mode} mode")]
    if application.get("bot_public"):
        findings.append(PUBLIC_BOT)
    for channel in sorted(shared_addresses(config, "discord")):
        findings += await _examine_channel(rest, settings, channel)
    return findings


async def _examine_channel(rest: Rest, settings: DiscordConfig, channel: str) -> list[Finding]:
    subject, invite = f"discord channel {channel}", invite_link(settings.application_id)
    try:
        found = await rest.channel(channel)
        is_open = not await is_private(rest, found)
        lacking = [] if found.get("type") in THREADS else await lacks_for_threads(rest, found)
    except DiscordError as error:
        return [Finding(subject, "the bot cannot see it", f"{error} The invite link is {invite}")]
    others = ", and so can everyone in the server" if is_open else ""
    findings = [Finding(subject, f"the bot can see it{others}")]
    if lacking:
        detail = f"the bot lacks {' and '.join(lacking)}, so a session's cards get no thread"
        fix = f"open the invite link again: {invite}"
        findings.append(Finding(subject, detail, fix, is_warning=True))
    return findings
