"""`saysod setup ntfy`."""

import click
import uvloop
from pydantic import ValidationError

from sayso_adapters.channels import setup as steps
from sayso_adapters.channels.setup import Setup
from sayso_adapters.finding import Finding
from sayso_adapters.network.session import outbound_session
from sayso_adapters.ntfy import checks
from sayso_adapters.ntfy.access import Access
from sayso_adapters.ntfy.settings import NtfyConfig, NtfyPhone
from sayso_adapters.ntfy.wire import Ntfy
from sayso_adapters.store.clock import system_clock
from sayso_adapters.terminal import say
from sayso_config.editing import table

_RULES = """On the ntfy server, with `auth-default-access: deny-all`, run:

  ntfy user add sayso
  ntfy user add {name}
  ntfy access sayso {topic} write-only
  ntfy access sayso {reply_topic} read-only
  ntfy access {name} {topic} read-only
  ntfy access everyone {reply_topic} write-only
  ntfy token add sayso

In its server.yml, add this machine's address to `visitor-request-limit-exempt-hosts`.

In the phone's ntfy app, sign in as {name} and subscribe to {topic}.
Whoever can read {topic} can approve, so give no agent a login there.
"""
_IPHONES = """An iPhone needs `--platform ios`, and then shows buttons for one request at a time.
Prompt delivery to one needs `upstream-base-url` on the server.
"""


@click.command()
@steps.person_option
@click.option("--url", help="The ntfy server, as sayso reaches it.")
@click.option("--button-url", help="The same server as phones reach it, if that differs.")
@click.option("--topic", help="Where requests go. Default: NAME-asks.")
@click.option("--reply-topic", help="Where presses go. Default: NAME-replies.")
@click.option("--platform", type=click.Choice(["android", "ios"]), help="Default: android.")
def ntfy(
    setup: Setup, /, name: str, url: str | None, button_url: str | None, **chosen: str | None
) -> None:
    """Connect a phone through an ntfy server that has access control."""
    setup.create_home()
    config = setup.load()
    steps.require_approver(config, name)
    server, before = config.channels.find(NtfyConfig), config.accounts(NtfyPhone).get(name)
    url = url or (server.url if server else click.prompt("ntfy server URL", err=True))
    stem = name.replace(".", "-")
    fields = {"topic": f"{stem}-asks", "reply_topic": f"{stem}-replies"}
    fields |= before.model_dump() if before else {}
    fields |= {field: value for field, value in chosen.items() if value}
    addresses = {"url": url} | ({"button_url": button_url} if button_url else {})
    try:
        settings, phone = NtfyConfig.model_validate(addresses), NtfyPhone.model_validate(fields)
    except ValidationError as error:
        raise click.UsageError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
    say(_RULES.format(name=name, topic=phone.topic, reply_topic=phone.reply_topic))
    say(_IPHONES)
    token = steps.ask_for_secret("The token of ntfy's user sayso")
    findings = uvloop.run(_examine(settings.url, token, name, phone))
    faults = [finding for finding in findings if finding.fix]
    report = [f"{fault.detail}: {fault.fix}." for fault in faults]
    # The limit alone stops nothing, since on another's server it cannot be lifted.
    if any(fault is not checks.LIMITED for fault in faults):
        raise click.ClickException("\n".join([*report, "Nothing was saved."]))
    with setup.editing() as document:
        steps.approver_table(document, name)["ntfy"] = phone.model_dump()
        reference = setup.store_secret("ntfy", token)
        table(document, "channels", "ntfy").update(addresses, token=reference)
    say(f"The access rules hold. Saved in {setup.config_file}.")
    for line in report:
        say(f"Still to do: {line}")
    setup.trial_request()


async def _examine(url: str, token: str, name: str, phone: NtfyPhone) -> list[Finding]:
    async with outbound_session() as http:
        access = Access(Ntfy(http, url), system_clock)
        return await checks.examine(Ntfy(http, url, token), access, {name: phone})
