"""`saysod setup`, and the other verbs that providers bring."""

import asyncio
import secrets
from contextlib import AbstractContextManager, AsyncExitStack
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import click
import uvloop

from sayso_adapters import config_file
from sayso_adapters.channels.setup import Setup
from sayso_adapters.provider import Provider
from sayso_adapters.registry import CHANNELS, PROVIDERS
from sayso_adapters.terminal import say
from sayso_bot.cli.common import with_home
from sayso_bot.cli.trial import AGENT, add_trial_agent
from sayso_bot.home import reloading
from sayso_bot.home.folder import Home
from sayso_bot.home.opening import OpenHome, open_home, serving
from sayso_bot.runtime.service import running
from sayso_config.files import write_whole
from sayso_config.schema import Config
from sayso_gate.action import Action
from sayso_gate.approval.asking import Ask, ask
from sayso_gate.approval.ending import cancel, expire_by_id
from sayso_gate.cards.card import Card
from sayso_gate.records import Status
from sayso_gate.view import View

_TRIAL_TTL = timedelta(minutes=10)
_POLL_SECONDS = 0.2


@dataclass(frozen=True, slots=True)
class HomeSetup(Setup):
    home: Home

    @property
    def config_file(self) -> Path:
        return self.home.config_file

    def create_home(self) -> None:
        self.home.create()

    def load(self) -> Config:
        return config_file.load(self.config_file)

    def editing(self) -> AbstractContextManager[dict[str, Any]]:
        return config_file.editing(self.config_file)

    def resolve_secret(self, reference: str) -> str:
        async def resolve() -> str:
            async with open_home(self.home) as opened:
                return await opened.secrets.resolve(reference)

        return uvloop.run(resolve())

    def reload(self) -> None:
        reloading.request(self.home)

    def store_secret(self, name: str, value: str) -> str:
        path = self.home.path / f"{name}.key"
        write_whole(path, f"{value}\n".encode())
        return f"file:{path.name}"

    def trial_request(self) -> None:
        """It goes through the service or, if none is up, through one that runs for as long."""
        uvloop.run(add_trial_agent(self.home))
        is_served = reloading.request(self.home) is not None
        card = uvloop.run(_try(self.home, is_served))
        say(card.status_line)
        if not card.request.approvals:
            raise click.ClickException(
                "The trial was not approved. The settings are saved; `saysod doctor` checks them."
            )
        say("It works." if is_served else "It works. Start the gate with `saysod serve`.")


async def _try(home: Home, is_served: bool) -> Card:
    async with AsyncExitStack() as stack:
        opened = await stack.enter_async_context(open_home(home))
        if not is_served:
            stack.enter_context(serving(home, "setup"))
            await stack.enter_async_context(running(opened))
        return await _ask_and_wait(opened)


async def _ask_and_wait(opened: OpenHome) -> Card:
    gate = opened.gate
    agent = gate.rules.principals[AGENT]
    # The params differ each time, so that an earlier trial's wall is not in the way.
    action = Action.of("sayso.trial", {"trial": secrets.token_hex(3)})
    trial = Ask(action, "Set-up is done. Approving this runs nothing.", ttl=_TRIAL_TTL)
    request = (await gate.act(ask, agent, trial)).request
    say("A trial request is on its way. Press Approve on it.")
    try:
        while request.status is Status.PENDING:
            await asyncio.sleep(_POLL_SECONDS)
            request = await gate.run(expire_by_id, request.id)
    except asyncio.CancelledError:
        await gate.act(cancel, agent, request.id)
        raise
    return View(gate, agent).short_card(request)


def provider_verb(provider: Provider, part: str) -> click.Command:
    """A provider's command, with `--home`, and with that home as its first argument."""
    command: click.Command = provider.load(part)

    def run(home: Home, /, **options: Any) -> None:
        assert command.callback
        command.callback(HomeSetup(home), **options)

    return click.command(command.name, params=[*command.params], help=command.help)(with_home(run))


def provider_verb_named(verb: str) -> click.Command:
    provider = next(each for each in PROVIDERS.values() if verb in each.verbs)
    return provider_verb(provider, provider.verbs[verb])


@click.group(commands=[provider_verb(PROVIDERS[name], c.setup) for name, c in CHANNELS.items()])
def setup() -> None:
    """Connect a channel, and end with a trial request."""
