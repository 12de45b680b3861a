"""What would stop an ntfy target's sends. It publishes nothing."""

from sayso_adapters.finding import Finding
from sayso_adapters.ntfy.target import NtfyTarget
from sayso_adapters.ntfy.wire import Ntfy, NtfyError
from sayso_adapters.targets.checks import check_own_server, refused
from sayso_adapters.targets.context import CheckContext


async def examine(context: CheckContext, target: NtfyTarget) -> list[Finding]:
    if fault := await check_own_server(context, target.url, target.token):
        return [fault]
    if not context.secrets:
        return []
    ntfy = Ntfy(context.http, target.url, context.secrets[target.token])
    try:
        return [
            context.failure(
                f"its token cannot write to {topic}",
                f"on the ntfy server, run `ntfy access USER {topic} write-only` for its user",
            )
            for topic in dict.fromkeys(target.topic.values)
            if not await ntfy.can_write(topic)
        ]
    except NtfyError as error:
        cause, _, fix = str(error).partition(": ")
        return [refused(context, error.status, cause, fix or "check its url")]
