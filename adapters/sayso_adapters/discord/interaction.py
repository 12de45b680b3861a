"""What Discord sends when someone presses, submits or types, and the answers that it takes."""

from collections.abc import Sequence
from enum import IntEnum

from pydantic import BaseModel, Field

from sayso_adapters.discord import layout
from sayso_adapters.discord.buttons import Button
from sayso_adapters.discord.editing import FORM_LENGTH, Box
from sayso_adapters.discord.wire.rest import PRIVATE, Json
from sayso_gate.cards.text import cut

_LABEL_LENGTH, _HINT_LENGTH = 45, 100


class Sent(IntEnum):
    PING = 1
    COMMAND = 2
    PRESS = 3
    SUBMIT = 5


class Reply(IntEnum):
    PONG = 1
    MESSAGE = 4
    LATER = 5
    UPDATE = 7
    MODAL = 9


class _User(BaseModel):
    id: str


class _Member(BaseModel):
    user: _User


class _Channel(BaseModel):
    parent_id: str | None = None  # a thread's channel


class _Message(BaseModel):
    id: str
    flags: int = 0
    components: list[Json] = []


class Option(BaseModel):
    name: str
    value: str = ""
    options: list["Option"] = []


class _Input(BaseModel):
    value: str = ""


class _Label(BaseModel):
    component: _Input


class _Data(BaseModel):
    custom_id: str = ""
    options: list[Option] = []
    components: list[_Label] = []


class Interaction(BaseModel):
    id: str
    application_id: str
    type: int
    token: str = Field(repr=False)
    channel_id: str = ""
    channel: _Channel = _Channel()
    member: _Member | None = None  # in a server
    user: _User | None = None  # in a direct message
    message: _Message | None = None
    data: _Data = _Data()

    @property
    def actor(self) -> str:
        user = self.member.user if self.member else self.user
        return user.id if user else "nobody"

    @property
    def is_on_private_message(self) -> bool:
        """Only the application itself can make such a message, in answer to this person."""
        return bool(self.message and self.message.flags & PRIVATE)

    @property
    def typed(self) -> list[str]:
        """What each box of a form held, in order."""
        return [label.component.value for label in self.data.components]


def privately(message: Json | str) -> Json:
    body = layout.message(message) if isinstance(message, str) else message
    return {"type": Reply.MESSAGE, "data": body | {"flags": body["flags"] | PRIVATE}}


def in_place(message: Json) -> Json:
    # The flags are left out, because a message must keep those that it was made with.
    return {"type": Reply.UPDATE, "data": {k: v for k, v in message.items() if k != "flags"}}


def one_to_one(event: Interaction, message: Json) -> Json:
    """Unmasked text must never replace a message that others can see."""
    return in_place(message) if event.is_on_private_message else privately(message)


def form(on_submit: Button, title: str, boxes: Sequence[Box], most: int = FORM_LENGTH) -> Json:
    components = [_labelled(box, number, most) for number, box in enumerate(boxes)]
    data = {"custom_id": on_submit.custom_id, "title": title, "components": components}
    return {"type": Reply.MODAL, "data": data}


def _labelled(box: Box, number: int, most: int) -> Json:
    style = 2 if box.is_long else 1
    field: Json = {
        "type": 4,
        "custom_id": f"text{number or ''}",
        "style": style,
        "max_length": most,
    }
    labelled: Json = {"type": 18, "label": cut(box.label, _LABEL_LENGTH), "component": field}
    if box.value:
        field["value"] = box.value
    if box.is_optional:
        field["required"] = False
    if box.hint:
        labelled["description"] = cut(box.hint, _HINT_LENGTH)
    return labelled
