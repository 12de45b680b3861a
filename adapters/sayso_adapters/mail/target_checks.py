"""What would stop a mail target's sends. It does not sign in: a failed login can earn a ban."""

import asyncio
from contextlib import closing

from aiosmtplib import SMTPException

from sayso.tls import tls_failure
from sayso_adapters.finding import Finding
from sayso_adapters.mail.sender import NoTls, client_for, connect
from sayso_adapters.mail.target import MailTarget
from sayso_adapters.network.failures import NAME_THE_CA
from sayso_adapters.network.guarded import CONNECT_SECONDS
from sayso_adapters.targets.checks import check_ca_file, unreached
from sayso_adapters.targets.context import CheckContext


async def examine(context: CheckContext, target: MailTarget) -> list[Finding]:
    trust = check_ca_file(context, target.ca_file)
    if isinstance(trust, Finding):
        return [trust]
    server = f"{target.host}:{target.port}"
    fix = 'use its port for submitting mail: usually 587, or 465 with tls = "implicit"'
    try:
        with closing(client_for(target, trust)) as smtp:
            async with asyncio.timeout(CONNECT_SECONDS):
                await connect(smtp, target)
                await smtp.ehlo()
            if target.password and not smtp.supported_auth_methods:
                return [context.failure(f"{server} offers no way to sign in with a password", fix)]
    except NoTls:
        return [context.failure(f"{server} offers no TLS", fix)]
    except (SMTPException, OSError, ValueError) as error:
        return [unreached(context, server, error, tls_failure(error, NAME_THE_CA))]
    return []
