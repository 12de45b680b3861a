"""Publishes plain text to an ntfy topic: no markdown and no buttons."""

from dataclasses import replace

from sayso_adapters.ntfy.target import NtfyTarget
from sayso_adapters.ntfy.wire import Ntfy, NtfyError, RateLimited
from sayso_adapters.targets.context import SendContext
from sayso_adapters.targets.failures import failed
from sayso_gate.link.attempts import AttemptResult, AttemptStatus


async def send(context: SendContext, target: NtfyTarget) -> AttemptResult:
    message = target.render(context.params)
    fields = {
        "topic": message.topic,
        "title": message.title,
        "message": message.text,
        "priority": target.priority,
        "click": target.click,
    }
    ntfy = Ntfy(context.http, message.ntfy_server, context.secrets[target.token])
    try:
        await ntfy.publish({name: value for name, value in fields.items() if value is not None})
    except NtfyError as error:
        result = failed("ntfy", error)
        wait = error.seconds if isinstance(error, RateLimited) else None
        return replace(result, retry_after=wait)
    return AttemptResult(AttemptStatus.SENT)
