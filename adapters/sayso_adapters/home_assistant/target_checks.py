"""What would stop a Home Assistant target's sends. It reads, and calls no service."""

from collections.abc import AsyncIterator

from sayso_adapters.finding import Finding
from sayso_adapters.home_assistant.sender import entities_in
from sayso_adapters.home_assistant.target import HomeAssistantTarget
from sayso_adapters.home_assistant.wire import BadToken, HomeAssistant, HomeAssistantError
from sayso_adapters.targets.checks import check_own_server, refused
from sayso_adapters.targets.context import CheckContext
from sayso_config.targets.slots import Content, Static


async def examine(context: CheckContext, target: HomeAssistantTarget) -> list[Finding]:
    if fault := await check_own_server(context, target.url, target.token):
        return [fault]
    if not context.secrets:
        return []
    try:
        return [finding async for finding in _missing(context, target)]
    except BadToken:
        return [context.failure("Home Assistant refused its token", f"renew {target.token}")]
    except HomeAssistantError as error:
        cause, _, fix = str(error).partition("; ")
        return [refused(context, error.status, cause, fix or "check its url")]


async def _missing(context: CheckContext, target: HomeAssistantTarget) -> AsyncIterator[Finding]:
    server = HomeAssistant(context.http, target.url, context.secrets[target.token])
    async with server.connect() as connection:
        services = await connection.ask("get_services")
    for name in dict.fromkeys(target.service.values):
        domain, _, service = name.partition(".")
        if service not in services.get(domain, {}):
            yield context.failure(f"Home Assistant has no service {name}", "correct `service`")
    for entity in dict.fromkeys(_entities(target.data.root.get("entity_id"))):
        state = await server.state(entity)
        if state is None:
            yield context.failure(f"Home Assistant has no entity {entity}", "correct `entity_id`")
        elif state == "unavailable":
            yield context.warning(f"{entity} is unavailable at the moment", "check the device")


def _entities(slot: object) -> list[str]:
    """Every entity that a send could name."""
    if isinstance(slot, list):
        return [entity for each in slot for entity in _entities(each)]
    if isinstance(slot, Static):
        return entities_in({"entity_id": ",".join(slot.values)})
    return entities_in({"entity_id": slot.template}) if isinstance(slot, Content) else []
