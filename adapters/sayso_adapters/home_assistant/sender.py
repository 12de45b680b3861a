"""Calls a Home Assistant service."""

from dataclasses import replace

from sayso_adapters.home_assistant.target import HomeAssistantTarget
from sayso_adapters.home_assistant.wire import HomeAssistant, HomeAssistantError, Json
from sayso_adapters.targets.context import SendContext
from sayso_adapters.targets.failures import failed
from sayso_gate.link.attempts import AttemptResult, AttemptStatus

_GROUPINGS = {"area_id", "device_id", "floor_id", "label_id"}


async def send(context: SendContext, target: HomeAssistantTarget) -> AttemptResult:
    call = target.escaped(context.params)
    server = HomeAssistant(context.http, call.home_assistant, context.secrets[target.token])
    if obstacle := await _obstacle(server, entities_in(call.data)):
        return obstacle
    domain, _, service = call.service.partition(".")
    try:
        await server.call(domain, service, call.data)
    except HomeAssistantError as error:
        return _failed(error)
    if _GROUPINGS & set(call.data):
        return AttemptResult(
            AttemptStatus.SENT, "Whether its area, device, floor or label exists is unchecked."
        )
    return AttemptResult(AttemptStatus.SENT)


async def _obstacle(server: HomeAssistant, entities: list[str]) -> AttemptResult | None:
    """Home Assistant answers 200 to a call on an entity that is missing or unavailable."""
    try:
        states = [await server.state(entity) for entity in entities]
    except HomeAssistantError as error:
        result = _failed(error)  # only a look was taken, so nothing is in doubt
        return (
            replace(result, status=AttemptStatus.NOT_SENT)
            if result.status is AttemptStatus.IN_DOUBT
            else result
        )
    if None in states:
        return AttemptResult(
            AttemptStatus.REFUSED, "Home Assistant has no such entity; check entity_id."
        )
    if "unavailable" in states:
        return AttemptResult(
            AttemptStatus.NOT_SENT, "Home Assistant says that the entity is unavailable."
        )
    return None


def entities_in(data: Json) -> list[str]:
    named = data.get("entity_id", [])
    listed = named if isinstance(named, list) else str(named).split(",")
    names = [str(name).strip().lower() for name in listed]
    return [name for name in names if name != "all"]


def _failed(error: HomeAssistantError) -> AttemptResult:
    return failed("Home Assistant", error)
