"""`saysod setup home-assistant`."""

from collections.abc import Sequence

import click
import uvloop
from pydantic import ValidationError

from sayso_adapters.channels import setup as steps
from sayso_adapters.channels.setup import Setup
from sayso_adapters.home_assistant import checks
from sayso_adapters.home_assistant.settings import HomeAssistantConfig
from sayso_adapters.home_assistant.wire import HomeAssistant, HomeAssistantError
from sayso_adapters.network.session import outbound_session
from sayso_adapters.terminal import say
from sayso_config.editing import table
from sayso_gate.cards.text import visible

_RULES = """\
sayso needs a Home Assistant user of its own:

  1. Under Settings, People, add `sayso`, allow it to log in, and make it an administrator.
     Only administrators hear presses.
  2. Log in as sayso. In its profile, under Security, create a long-lived access token.
  3. Log in to the Companion app on your phone as yourself.

Never give an agent the token of an administrator or of an approver.
"""


@click.command("home-assistant")
@steps.person_option
@click.option("--url", help="Home Assistant's address, as this machine reaches it.")
def home_assistant(setup: Setup, name: str, url: str | None) -> None:
    """Approve from Home Assistant's Companion app."""
    setup.create_home()
    config = setup.load()
    steps.require_approver(config, name)
    before = config.channels.find(HomeAssistantConfig)
    say(_RULES)
    url = _checked(url or click.prompt("Address", default=before.url if before else None, err=True))
    token = steps.ask_for_secret("Token of the sayso user")
    survey = uvloop.run(_survey(url, token))
    say("The token works, and can hear presses.")
    phone = _choose_phone(survey, name)
    with setup.editing() as document:
        steps.approver_table(document, name)["home_assistant"] = phone
        settings = table(document, "channels", "home_assistant")
        settings.update(url=url, token=setup.store_secret("home_assistant", token))
    say(f"Saved in {setup.config_file}.")
    setup.trial_request()


def _checked(url: str) -> str:
    try:
        return HomeAssistantConfig.model_validate({"url": url, "token": "env:UNUSED"}).url
    except ValidationError:
        raise click.ClickException(
            "That is not an address. Give one such as http://homeassistant.local:8123."
        ) from None


async def _survey(url: str, token: str) -> checks.Survey:
    async with outbound_session() as http:
        try:
            return await checks.survey(HomeAssistant(http, url, token))
        except HomeAssistantError as error:
            raise click.ClickException(f"Nothing was saved: {error}.") from None


def _choose_phone(survey: checks.Survey, name: str) -> dict[str, str]:
    users = [user for user in survey.users if user.id != survey.own_id]
    services = [service for service in survey.services if service.startswith("mobile_app_")]
    if not users:
        raise click.ClickException(
            "This token is of the only user, and its presses never count. Follow step 1."
        )
    if not services:
        raise click.ClickException("No phone takes notifications yet. Follow step 3.")
    say("The token's own user is left out: its presses never count.")
    user = users[_choose(f"Which user is {name}", [user.name for user in users])]
    service = services[_choose("Which phone is theirs", services)]
    platform = click.prompt("It runs", type=click.Choice(["android", "ios"]), err=True)
    if admins := [visible(other.name) for other in users if other.is_admin and other != user]:
        say(f"These administrators can read every card, and act as any user: {', '.join(admins)}.")
    return {"user_id": user.id, "notify": service, "platform": platform}


def _choose(question: str, labels: Sequence[str]) -> int:
    for number, label in enumerate(labels, 1):
        say(f"  {number}. {visible(label)}")
    return int(click.prompt(question, type=click.IntRange(1, len(labels)), err=True)) - 1
