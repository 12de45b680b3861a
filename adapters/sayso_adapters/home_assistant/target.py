"""The target that calls a Home Assistant service."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self

from pydantic import model_validator

from sayso_adapters.home_assistant.settings import HomeAssistantPhone
from sayso_adapters.home_assistant.text import android_would_alter, for_android, without_markdown
from sayso_config.channels import Platform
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
_TO_A_PHONE = re.compile(r"notify\.(?:mobile_app_.*|notify|send_message)")
_AS_MARKDOWN = {"persistent_notification.create", "notify.persistent_notification"}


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
    platform: Platform | None = None  # of the phone that a notification goes to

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
        if self.platform is None and _TO_A_PHONE.fullmatch(service):
            self._notification_text(params, _unless_android_would_alter, "title", "message")
        return ServiceCall(self.url, service, data)

    def escaped(self, params: Params) -> ServiceCall:
        """The call as it is sent, so that the agent's text arrives as the card showed it."""
        call, texts = self.render(params), {}
        if call.service in _AS_MARKDOWN:
            texts = self._notification_text(params, without_markdown, "message")
        elif self.platform == "android" and call.service.startswith("notify."):
            texts = self._notification_text(params, for_android, "title", "message")
        return replace(call, data=call.data | texts)

    def _notification_text(
        self, params: Params, encode: Callable[[str], str], *fields: str
    ) -> dict[str, str]:
        """The operator's own text may format, so only what the agent fills in is encoded."""
        slots = {field: self.data.root.get(field) for field in fields}
        return {
            field: slot.fill(params, encode)
            for field, slot in slots.items()
            if isinstance(slot, Content)
        }


def _unless_android_would_alter(text: str) -> str:
    if android_would_alter(text):
        raise Refusal(
            "invalid",
            "params: an Android phone would read HTML, \\n or an :emoji: in this text; leave that "
            "out, or have the operator set the target's `platform`",
        )
    return text
