"""The doctor's findings on targets: all that is known to stop a send."""

from collections.abc import Iterator

import aiohttp

from sayso_adapters.finding import Finding
from sayso_adapters.registry import PROVIDERS, TARGETS
from sayso_adapters.targets.context import CheckContext
from sayso_bot.home.opening import OpenHome
from sayso_config.errors import ConfigError
from sayso_config.schema import Config
from sayso_gate.permission import LINK
from sayso_gate.records import Consent


def examine_senders(config: Config) -> Iterator[Finding]:
    held = map(config.capabilities_of, config.principals)
    if config.targets and not any(LINK in capabilities for capabilities in held):
        detail = f"nobody holds {LINK}, so every send is refused"
        yield Finding("targets", detail, f"give an agent a role that holds {LINK}")


async def check_access(
    opened: OpenHome, subject: str, name: str, references: list[str], http: aiohttp.ClientSession
) -> tuple[list[Finding], CheckContext]:
    """Checks the credential and the consent of a target or a site. `name` is the consent's."""
    findings, secrets = [], {}
    try:
        secrets = {each: await opened.secrets.resolve(each) for each in references}
    except ConfigError as error:
        findings.append(Finding(subject, "its credential is missing", str(error)))
    consent = await opened.store.state.get(Consent, name.lower())
    if consent is None or consent.hash != opened.config.needing_consent[name.lower()].hash:
        findings.append(Finding(subject, "it is new or changed, and so off", "saysod consent"))
        secrets = {}  # a credential goes only where the operator has agreed that it may
    return findings, CheckContext(
        subject, secrets, http, opened.config.network, opened.secrets.folder
    )


async def examine_target(opened: OpenHome, name: str, http: aiohttp.ClientSession) -> list[Finding]:
    target, subject = opened.config.targets[name], f"target {name}"
    findings, context = await check_access(opened, subject, name, target.credentials, http)
    findings += await PROVIDERS[target.type].load(TARGETS[target.type].examine)(context, target)
    has = "your consent and its credential" if target.credentials else "your consent"
    return findings or [Finding(subject, f"it has {has}, and is in reach")]
