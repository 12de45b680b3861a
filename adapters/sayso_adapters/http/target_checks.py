"""What would stop an HTTP target's sends. No request is made, not even for an access token."""

import asyncio
from ssl import SSLContext

from sayso_adapters.finding import Finding
from sayso_adapters.http.target import HttpTarget
from sayso_adapters.targets.checks import check_ca_file, check_guarded, check_token
from sayso_adapters.targets.context import CheckContext
from sayso_config.values import server_of


async def examine(context: CheckContext, target: HttpTarget) -> list[Finding]:
    found = [check_token(context, target.token)] if target.token else []
    trust: SSLContext | Finding | None = check_ca_file(context, target.ca_file)
    if isinstance(trust, Finding):
        found.append(trust)
        trust = None
    urls = [*target.urls, *([target.oauth.token_url] if target.oauth else [])]
    servers = dict.fromkeys(map(server_of, urls))
    found += await asyncio.gather(*(check_guarded(context, each, trust) for each in servers))
    return list(filter(None, found))
