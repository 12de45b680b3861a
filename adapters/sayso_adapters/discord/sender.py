"""Posts a message in a Discord channel."""

from datetime import UTC, datetime

from sayso_adapters.discord.target import DiscordTarget
from sayso_adapters.discord.wire.errors import BadToken, RateLimited, Rejected, Unavailable
from sayso_adapters.discord.wire.rest import Rest
from sayso_adapters.targets.context import SendContext
from sayso_adapters.targets.failures import failed
from sayso_gate.link.door import AttemptResult, AttemptStatus

_LONGEST_NONCE = 25
_SUPPRESS_EMBEDS = 1 << 2


async def send(context: SendContext, target: DiscordTarget) -> AttemptResult:
    message = target.render(context.params)
    body = {"content": message.text, "allowed_mentions": {"parse": []}, "flags": _SUPPRESS_EMBEDS}
    token = context.secrets[target.token]
    rest = Rest(context.http, target.api_url, token, lambda: datetime.now(UTC))
    try:
        await rest.post_message(message.discord_channel, body, context.key[:_LONGEST_NONCE])
    except RateLimited as limit:
        return AttemptResult(AttemptStatus.NOT_SENT, str(limit), retry_after=limit.seconds)
    except BadToken:
        return AttemptResult(AttemptStatus.REFUSED, "Discord refused the target's token.")
    except Rejected as rejection:
        return AttemptResult(AttemptStatus.REFUSED, str(rejection))
    except Unavailable as error:
        return failed("Discord", error)
    return AttemptResult(AttemptStatus.SENT)
