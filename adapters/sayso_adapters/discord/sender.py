"""Posts a message in a Discord channel."""

from sayso_adapters.discord.target import DiscordTarget
from sayso_adapters.discord.wire.errors import BadToken, RateLimited, Rejected, Unavailable
from sayso_adapters.discord.wire.rest import NO_PREVIEWS, Rest
from sayso_adapters.store.clock import system_clock
from sayso_adapters.targets.context import SendContext
from sayso_adapters.targets.failures import failed
from sayso_gate.link.attempts import AttemptResult, AttemptStatus


async def send(context: SendContext, target: DiscordTarget) -> AttemptResult:
    message = target.render(context.params)
    body = {"content": message.text, "allowed_mentions": {"parse": []}, "flags": NO_PREVIEWS}
    token = context.secrets[target.token]
    rest = Rest(context.http, target.api_url, token, system_clock)
    try:
        await rest.post_message(message.discord_channel, body, context.key)
    except RateLimited as limit:
        return AttemptResult(AttemptStatus.NOT_SENT, str(limit), retry_after=limit.seconds)
    except BadToken:
        return AttemptResult(AttemptStatus.REFUSED, "Discord refused the target's token.")
    except Rejected as rejection:
        return AttemptResult(AttemptStatus.REFUSED, str(rejection))
    except Unavailable as error:
        return failed("Discord", error)
    return AttemptResult(AttemptStatus.SENT)
