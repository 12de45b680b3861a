"""What would stop a Discord target's sends. It looks at each channel, and posts nothing."""

from sayso_adapters.discord.target import DiscordTarget
from sayso_adapters.discord.wire.errors import BadToken, DiscordError, Rejected
from sayso_adapters.discord.wire.rest import Rest
from sayso_adapters.finding import Finding
from sayso_adapters.store.clock import system_clock
from sayso_adapters.targets.checks import check_own_server
from sayso_adapters.targets.context import CheckContext


async def examine(context: CheckContext, target: DiscordTarget) -> list[Finding]:
    if fault := await check_own_server(context, target.api_url, target.token):
        return [fault]
    if not context.secrets:
        return []
    rest = Rest(context.http, target.api_url, context.secrets[target.token], system_clock)
    findings = []
    for channel in dict.fromkeys(target.channel.values):
        try:
            await rest.channel(channel)
        except BadToken:
            return [context.failure("Discord refused its token", f"renew {target.token}")]
        except Rejected as error:
            findings.append(context.failure(f"the bot cannot see channel {channel}", str(error)))
        except DiscordError as error:
            return [*findings, context.warning(f"channel {channel} is unchecked", str(error))]
    return findings
