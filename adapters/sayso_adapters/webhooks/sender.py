"""Signs one webhook, and posts it through the network guard."""

import asyncio
import hashlib
import re
from contextlib import suppress
from datetime import UTC, datetime

from msgspec import json
from standardwebhooks import Webhook

from sayso_adapters.network.guarded import Forbidden, InDoubt, NotSent, fetch
from sayso_adapters.serving.request_view import request_view
from sayso_config.errors import ConfigError
from sayso_config.schema import Network
from sayso_config.secrets import Secrets
from sayso_config.webhooks import WebhookTable
from sayso_gate.erasing import without_any_secret
from sayso_gate.records import Request

LONGEST_ATTEMPT = 15


async def signer_for(webhook: WebhookTable, secrets: Secrets) -> Webhook:
    secret = await secrets.resolve(webhook.secret)
    # The library skips what is not base64, such as quotes, and would sign with another key.
    if re.fullmatch(r"whsec_[A-Za-z0-9+/]+=*", secret):
        with suppress(ValueError):
            return Webhook(secret)
    raise ConfigError(
        f"{webhook.secret} is not whsec_ and base64: "
        'make one with `echo "whsec_$(openssl rand -base64 32)"`'
    )


async def post(
    request: Request, name: str, webhook: WebhookTable, secrets: Secrets, network: Network
) -> str | None:
    """Returns why the receiver did not take it, without quoting its URL or its answer."""
    try:
        signer = await signer_for(webhook, secrets)
    except ConfigError:
        return "Its secret is missing or malformed"
    body = await asyncio.to_thread(_body, request)  # a large request takes a while to look through
    message_id = "msg_" + hashlib.sha256(f"{request.id} {name}".encode()).hexdigest()[:32]
    now = datetime.now(UTC)
    headers = {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": signer.sign(message_id, now, body),
    }
    ca_file = secrets.folder / webhook.ca_file if webhook.ca_file else None
    try:
        async with asyncio.timeout(LONGEST_ATTEMPT):
            answer = await fetch(
                "POST",
                webhook.url,
                network=network,
                headers=headers,
                body=body,
                ca_file=ca_file,
                wants_body=False,
            )
    except Forbidden:
        return "The network guard refused its address"
    except (NotSent, InDoubt) as error:
        return (error.tls.sentence("the receiver") if error.tls else str(error)).rstrip(".")
    except TimeoutError:
        return "The receiver did not answer in time"
    return None if 200 <= answer.status < 300 else f"The receiver answered HTTP {answer.status}"


def _body(request: Request) -> bytes:
    data = request_view(without_any_secret(request))
    return json.encode({"type": "request.ended", "timestamp": request.ended_at, "data": data})
