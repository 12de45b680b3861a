"""The doctor's findings on webhooks. It sends none."""

import aiohttp

from sayso_adapters.finding import Finding
from sayso_adapters.targets.checks import check_ca_file, check_guarded
from sayso_adapters.targets.context import CheckContext
from sayso_adapters.webhooks.sender import signer_for
from sayso_bot.home.opening import OpenHome
from sayso_config.errors import ConfigError
from sayso_config.values import server_of
from sayso_gate.outbox.progress import PROBLEM
from sayso_gate.records import WEBHOOK_DESTINATION, StoredValue


async def examine_webhook(
    opened: OpenHome, name: str, http: aiohttp.ClientSession
) -> list[Finding]:
    webhook, findings = opened.config.webhooks[name], []
    context = CheckContext(
        f"webhook {name}", {}, http, opened.config.network, opened.secrets.folder
    )
    try:
        await signer_for(webhook, opened.secrets)
    except ConfigError as error:
        findings.append(context.failure("its secret cannot be used", str(error)))
    trust = check_ca_file(context, webhook.ca_file)
    if isinstance(trust, Finding):
        findings.append(trust)
    elif unreached := await check_guarded(context, server_of(webhook.url), trust):
        findings.append(unreached)
    if failed := await opened.store.state.get(StoredValue, PROBLEM + WEBHOOK_DESTINATION + name):
        fix = "check its receiver; this clears with the next webhook that arrives"
        findings.append(context.failure(f"the last one failed: {failed.value}", fix))
    return findings or [Finding(context.subject, "it has its secret, and is in reach")]
