"""POST /interactions, on a port of its own, so that exposing it exposes nothing else."""

from collections.abc import Callable
from datetime import datetime

from aiohttp import web
from pydantic import BaseModel, ValidationError

from sayso_adapters.discord.handler import Handler
from sayso_adapters.discord.interaction import Interaction, Reply, Sent
from sayso_adapters.discord.settings import DiscordConfig
from sayso_adapters.discord.wire.signature import is_authentic
from sayso_adapters.serving.bodies import read_bytes
from sayso_adapters.serving.connections import Server
from sayso_adapters.serving.problems import response_for
from sayso_config.errors import ConfigError
from sayso_gate.errors import Refusal

_LARGEST_BODY = 256 * 1024


class _Envelope(BaseModel):
    type: int


async def listen(
    settings: DiscordConfig, handler: Handler, clock: Callable[[], datetime]
) -> web.ServerRunner:
    async def interactions(request: web.BaseRequest) -> web.Response:
        if request.path != "/interactions":
            return web.Response(status=404, text="Only /interactions is served here.")
        if request.method != "POST":
            return web.Response(status=405, headers={"Allow": "POST"})
        try:
            body = await read_bytes(request, _LARGEST_BODY)
        except Refusal as refusal:
            return response_for(refusal)
        if not is_authentic(
            settings.public_key or "",
            signature=request.headers.get("X-Signature-Ed25519", ""),
            timestamp=request.headers.get("X-Signature-Timestamp", ""),
            body=body,
            now=clock(),
        ):
            # Not logged: Discord itself probes with bad signatures.
            return web.Response(status=401, text="The signature is wrong, missing or stale.")
        try:
            if _Envelope.model_validate_json(body).type == Sent.PING:
                return web.json_response({"type": Reply.PONG})
            event = Interaction.model_validate_json(body)
        except ValidationError:
            return web.Response(status=400, text="This is not a Discord interaction.")
        return web.json_response(await handler.answer(event, signed=True))

    runner = web.ServerRunner(Server(interactions, share_of_files=1 / 16), shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, *settings.listen).start()
    except OSError as error:
        await runner.cleanup()
        raise ConfigError(
            f"channels.discord.listen: cannot listen on {settings.listen} ({error.strerror}); "
            "stop what is using it, or choose another address"
        ) from None
    return runner
