"""`saysod setup discord` and `saysod pair`."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

import click
import uvloop

from sayso_adapters.channels import setup as steps
from sayso_adapters.channels.setup import Setup
from sayso_adapters.discord import channel_list, checks, pairing
from sayso_adapters.discord.permissions import invite_link
from sayso_adapters.discord.settings import API_URL, DiscordConfig
from sayso_adapters.discord.wire.errors import DiscordError
from sayso_adapters.discord.wire.rest import Rest
from sayso_adapters.network.session import outbound_session
from sayso_adapters.store.clock import system_clock
from sayso_adapters.terminal import drop_typed_ahead, say
from sayso_config.editing import table
from sayso_gate.cards.text import visible

T = TypeVar("T")

_INVITE_POLL_SECONDS = 2
_NEW_BOT = """\
At https://discord.com/developers/applications choose New Application. Then:

  1. Under Installation, set Install Link to None.
  2. Under Bot, turn Public Bot off, so that only you can add the bot to a server.
  3. Under Bot, choose Reset Token, and copy the token.
"""
_PRIVATE_CHANNELS = """\
Whoever can read the channel sees every card, so choose a private one. A private channel is listed
once the bot is in it: choose Edit Channel, Permissions, Add members or roles, and add the bot.
"""
_WHICH = "Channel for cards (its number, id or link, or Enter to list again)"


@dataclass(frozen=True, slots=True)
class _Bot:
    api_url: str
    token: str = field(repr=False)

    def call(self, step: Callable[[Rest], Awaitable[T]]) -> T:
        """Prompts stay outside the event loop, where Ctrl-C ends them at once."""

        async def within() -> T:
            async with outbound_session() as http:
                return await step(Rest(http, self.api_url, self.token, system_clock))

        try:
            return uvloop.run(within())
        except DiscordError as error:
            raise click.ClickException(str(error)) from None


@click.command()
@steps.person_option
@click.option(
    "--mode",
    type=click.Choice(["gateway", "http"]),
    default="gateway",
    show_default=True,
    help="gateway needs no public URL; http needs one, and Discord signs each press.",
)
@click.option("--api-url", help="Another address for Discord's API, such as a proxy.")
def discord(setup: Setup, name: str, mode: str, api_url: str | None) -> None:
    """Connect a Discord bot. Its token is all that you need."""
    setup.create_home()
    config = setup.load()
    steps.require_approver(config, name)
    before = config.channels.find(DiscordConfig)
    say(_NEW_BOT)
    api_url = api_url or (before.api_url if before else API_URL)
    bot = _Bot(api_url, steps.ask_for_secret("Bot token"))
    application = bot.call(Rest.application)
    if mode == "gateway" and application.get("interactions_endpoint_url"):
        raise click.ClickException(
            "This application has an Interactions Endpoint URL, so no press would reach the "
            "Gateway. Clear it in the Developer Portal, or run this again with `--mode http`."
        )
    if application.get("bot_public"):
        say(f"{checks.PUBLIC_BOT.detail}. To stop that: {checks.PUBLIC_BOT.fix}.\n")
    _invite(bot, application["id"])
    channel = _choose_channel(bot)
    user = _identify(bot, channel, name)
    with setup.editing() as document:
        steps.approver_table(document, name)["discord"] = user
        settings = table(document, "channels", "discord")
        settings.update(
            mode=mode,
            application_id=application["id"],
            public_key=application["verify_key"],
            token=setup.store_secret("discord", bot.token),
            channel=channel,
        )
        if api_url != settings.get("api_url", API_URL):
            settings["api_url"] = api_url
    say(f"Saved in {setup.config_file}.")
    if saved := setup.load().channels.find(DiscordConfig):
        for finding in checks.contradictions(saved, application):
            say(f"Before you press: {finding.fix}.")
    setup.trial_request()


@click.command()
@click.argument("name")
def pair(setup: Setup, name: str) -> None:
    """Tie a Discord account to an approver, by a one-time code. A new name becomes an approver."""
    config = setup.load()
    settings = config.channels.find(DiscordConfig)
    if settings is None:
        raise click.ClickException("Discord is not set up. Run `saysod setup discord` first.")
    steps.require_approver(config, name)
    bot = _Bot(settings.api_url, setup.resolve_secret(settings.token))
    user = _identify(bot, settings.channel, name)
    with setup.editing() as document:
        steps.approver_table(document, name)["discord"] = user
    setup.reload()
    say(f"Paired {name}.")


def _invite(bot: _Bot, application_id: str) -> None:
    say(f"Invite the bot to your server:\n\n  {invite_link(application_id)}\n")
    if not bot.call(Rest.guilds):
        say("Waiting for it to join…")
        while not bot.call(Rest.guilds):
            time.sleep(_INVITE_POLL_SECONDS)


def _choose_channel(bot: _Bot) -> str:
    """There is no default: whoever can read the channel sees every card."""
    say(_PRIVATE_CHANNELS)
    while True:
        listed = bot.call(channel_list.text_channels)
        for number, each in enumerate(listed, 1):
            say(f"  {number}. {each}")
        if not listed:
            say("  The bot can see no text channel yet.")
        while answer := click.prompt(_WHICH, default="", show_default=False, err=True).strip():
            chosen = bot.call(partial(channel_list.find, listed=listed, answer=answer))
            if isinstance(chosen, channel_list.Choice):
                say(f"Cards will go to {chosen}.")
                return chosen.id
            say(chosen)


def _identify(bot: _Bot, channel: str, name: str) -> str:
    where = visible(bot.call(lambda rest: rest.channel(channel))["name"])
    line = bot.call(pairing.pairing_line)
    say(f"As {name}, send this in #{where} within ten minutes:\n\n  {line}\n")
    try:
        user = bot.call(lambda rest: pairing.wait_for_sender(rest, channel, line))
    except TimeoutError:
        raise click.ClickException(
            "The code did not arrive. Allow the bot Read Message History there, and try again."
        ) from None
    account = f"@{visible(user['username'])} ({user['id']})"
    drop_typed_ahead()
    click.confirm(f"Let {account} approve requests as {name}?", abort=True, err=True)
    return str(user["id"])
