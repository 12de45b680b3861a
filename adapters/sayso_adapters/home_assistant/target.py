"""The target that calls a Home Assistant service."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import model_validator

from sayso_adapters.home_assistant.settings import HomeAssistantPhone
from sayso_config.schema import Config
from sayso_config.targets.base import Credential, FixedUrl, TargetTable
from sayso_config.targets.slots import Content, Shape, ShapeSlot, Static, require_static, static
from sayso_gate.action import Params
from sayso_gate.errors import Refusal

# Every other field of a service call may choose an entity, a link or a button, so it is static.
CONTENT_FIELDS = frozenset(
    [
        "brightness",
        "brightness_pct",
        "color_temp_kelvin",
        "description",
        "duration",
        "humidity",
        "item",
        "message",
        "option",
        "percentage",
        "position",
        "summary",
        "temperature",
        "title",
        "transition",
        "value",
        "volume_level",
    ]
)
# The Companion apps obey a message such as `command_dnd`, `clear_notification` or `TTS`.
_PHONE_COMMAND = re.compile(r"\s*(?:[a-z]+(?:_[a-z0-9]+)+|tts)\s*", re.I)


@dataclass(frozen=True, slots=True)
class ServiceCall:
    home_assistant: str
    service: str
    data: dict[str, Any]


class HomeAssistantTarget(TargetTable):
    type: Literal["home_assistant"]
    url: FixedUrl
    token: Credential
    service: Annotated[Static, static(r"[a-z0-9_]+\.[a-z0-9_]+", 'name one, as in "light.turn_on"')]
    data: ShapeSlot = Shape({})

    @model_validator(mode="after")
    def _only_content_is_fluid(self) -> Self:
        if not isinstance(self.data.root, dict):
            raise ValueError("data: write this as a table")
        for field, slot in self.data.root.items():
            if field not in CONTENT_FIELDS or not isinstance(slot, Content):
                require_static([f"{{{name}}}" for name in Shape(slot).fluid_names])
        return self

    @property
    def credentials(self) -> list[str]:
        return [self.token]

    def reaches_cards(self, config: Config) -> bool:
        phones = {f"notify.{each.notify}" for each in config.accounts(HomeAssistantPhone).values()}
        any_phone = {"notify.notify", "notify.send_message"} if phones else set()
        return not (phones | any_phone).isdisjoint(self.service.values)

    def render(self, params: Params) -> ServiceCall:
        service, data = self.service.pick(params), self.data.fill(params)
        for field, slot in self.data.root.items():
            # As text, since a table could name entities and some fields are run as templates.
            is_fluid = isinstance(slot, Content) and slot.names
            if is_fluid and re.search(r"\{[{%#]", slot.fill(params)):
                raise Refusal("invalid", f"params: {field} must not hold a template")
        if _PHONE_COMMAND.fullmatch(str(data.get("message", ""))):
            raise Refusal("invalid", "params: a phone would take this message for a command")
        return ServiceCall(self.url, service, data)
