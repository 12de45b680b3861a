"""Performs sends. It takes a `SendPermit`, which only the gate gives out."""

import asyncio
from dataclasses import replace

import aiohttp

from sayso_adapters.network.redaction import Redactor
from sayso_adapters.registry import PROVIDERS, TARGETS
from sayso_adapters.targets.context import SendContext
from sayso_config.errors import ConfigError
from sayso_config.schema import Network
from sayso_config.secrets import Secrets
from sayso_config.targets.base import TargetTable
from sayso_gate.link.attempts import AttemptResult, AttemptStatus, SendPermit

LONGEST_ATTEMPT = 30


async def perform(
    permit: SendPermit, target: TargetTable, secrets: Secrets, network: Network
) -> AttemptResult:
    try:
        named = {reference: await secrets.resolve(reference) for reference in target.credentials}
    except ConfigError:
        return AttemptResult(
            AttemptStatus.BLOCKED, "Its credential is missing; `saysod doctor` says which."
        )
    send = PROVIDERS[target.type].load(TARGETS[target.type].send)
    # A session of its own, so that a failure to connect is never a stale connection's.
    async with aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as http:
        context = SendContext(
            permit.action.params, permit.key, named, http, network, secrets.folder
        )
        try:
            async with asyncio.timeout(min(permit.time_left.total_seconds(), LONGEST_ATTEMPT)):
                result: AttemptResult = await send(context, target)
        except TimeoutError:
            return AttemptResult(AttemptStatus.IN_DOUBT, "The target did not answer in time.")
    redact = Redactor(named.values())
    return replace(result, detail=redact(result.detail), result=redact(result.result))
