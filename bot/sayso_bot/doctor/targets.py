"""The doctor's findings on targets: all that is known to stop a send."""

import asyncio

import aiohttp

from sayso_adapters.finding import Finding
from sayso_adapters.network.session import outbound_session
from sayso_adapters.registry import PROVIDERS, TARGETS
from sayso_adapters.targets.context import CheckContext
from sayso_bot.home.opening import OpenHome
from sayso_config.errors import ConfigError
from sayso_gate.permission import LINK
from sayso_gate.records import Consent


async def examine_targets(gate: OpenHome) -> list[Finding]:
    config = gate.config
    async with outbound_session() as http:
        each = await asyncio.gather(*(_examine(gate, name, http) for name in config.targets))
    findings = [finding for found in each for finding in found]
    if findings and not any(LINK in config.capabilities_of(name) for name in config.principals):
        detail = f"nobody holds {LINK}, so every send is refused"
        findings.append(Finding("targets", detail, f"give an agent a role that holds {LINK}"))
    return findings


async def check_access(
    gate: OpenHome, subject: str, name: str, references: list[str], http: aiohttp.ClientSession
) -> tuple[list[Finding], CheckContext]:
    """For a target or a site, by the name of its consent."""
    findings, secrets = [], {}
    try:
        secrets = {each: await gate.secrets.resolve(each) for each in references}
    except ConfigError as error:
        findings.append(Finding(subject, "its credential is missing", str(error)))
    consent = await gate.store.state.get(Consent, name.lower())
    if consent is None or consent.hash != gate.config.needing_consent[name.lower()].hash:
        findings.append(Finding(subject, "it is new or changed, and so off", "saysod consent"))
        secrets = {}  # a credential goes only where the operator has agreed that it may
    return findings, CheckContext(subject, secrets, http, gate.config.network, gate.secrets.folder)


async def _examine(gate: OpenHome, name: str, http: aiohttp.ClientSession) -> list[Finding]:
    target, subject = gate.config.targets[name], f"target {name}"
    findings, context = await check_access(gate, subject, name, target.credentials, http)
    findings += await PROVIDERS[target.type].load(TARGETS[target.type].examine)(context, target)
    has = "your consent and its credential" if target.credentials else "your consent"
    return findings or [Finding(subject, f"it has {has}, and is in reach")]
