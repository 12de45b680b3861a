"""The doctor's findings on sites: all that is known to stop a call to one."""

import asyncio

import aiohttp

from sayso_adapters.finding import Finding
from sayso_adapters.targets.checks import check_ca_file, check_guarded, check_token
from sayso_bot.doctor.targets import check_access
from sayso_bot.home.opening import OpenHome
from sayso_gate.site import SITE_PREFIX


async def examine_site(opened: OpenHome, name: str, http: aiohttp.ClientSession) -> list[Finding]:
    site, subject = opened.config.sites[name], f"site {name}"
    references = [site.token] if site.token else []
    findings, context = await check_access(opened, subject, SITE_PREFIX + name, references, http)
    problems = [check_token(context, each) for each in references]
    if isinstance(trust := check_ca_file(context, site.ca_file), Finding):
        problems.append(trust)
    else:
        checks = (check_guarded(context, f"https://{host}", trust) for host in site.hosts)
        problems += await asyncio.gather(*checks)
    findings += filter(None, problems)
    return findings or [Finding(subject, "it has your consent, and is in reach")]
