"""A button says all that its press needs, so it outlives a restart."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from enum import IntEnum, StrEnum

from msgspec import Struct

from sayso_adapters.discord.wire.rest import Json
from sayso_gate.records import Request
from sayso_gate.risk import Risk

_ROW, _BUTTON, _IN_A_ROW = 1, 2, 5


class Verb(StrEnum):
    APPROVE = "approve"
    CONFIRM = "confirm"
    DENY = "deny"
    NOTE = "note"
    SNOOZE = "snooze"
    LIFT = "lift"
    RESEND = "resend"
    ARRIVED = "arrived"
    MORE = "more"
    GRANT = "grant"
    OFFER = "offer"
    REVOKE = "revoke"
    EDIT = "edit"
    EDITED = "edited"
    REVIEW = "review"
    PAGE = "page"
    CHOOSE = "choose"  # answers a question
    TICK = "tick"  # adds or removes one of several choices
    WRITE = "write"


class Style(IntEnum):
    BLUE = 1
    GREY = 2
    GREEN = 3
    RED = 4


_LOOKS = {
    Verb.APPROVE: ("Approve", Style.GREEN),
    Verb.CONFIRM: ("Confirm", Style.GREEN),
    Verb.DENY: ("Deny", Style.RED),
    Verb.NOTE: ("Deny with a note", Style.GREY),
    Verb.SNOOZE: ("Snooze", Style.GREY),
    Verb.LIFT: ("Lift wall", Style.GREY),
    Verb.RESEND: ("Send again", Style.GREY),
    Verb.ARRIVED: ("It arrived", Style.GREY),
    Verb.MORE: ("More", Style.GREY),
    Verb.GRANT: ("Grant", Style.GREEN),
    Verb.OFFER: ("Offer", Style.BLUE),
    Verb.REVOKE: ("Revoke", Style.RED),
    Verb.EDIT: ("Edit", Style.BLUE),
    Verb.REVIEW: ("Review", Style.BLUE),
    Verb.PAGE: ("Next", Style.BLUE),
    Verb.CHOOSE: ("Choose", Style.GREY),
    Verb.TICK: ("Tick", Style.GREY),
    Verb.WRITE: ("Write an answer", Style.BLUE),
}


class Button(Struct, frozen=True):
    verb: Verb
    request_id: str
    digest: str  # of the action that it was shown with
    number: int = 0  # a page, a grant's minutes, a question's choices, or the version of a send
    risk: Risk | None = None  # that it was shown with; cards from release 0.1 name none
    offer: str = ""  # its id, which is written in the number's place

    @classmethod
    def on(cls, request: Request, verb: Verb, number: int = 0, offer: str = "") -> "Button":
        return cls(verb, request.id, request.action.digest, number, request.risk, offer)

    @classmethod
    def parse(cls, custom_id: str) -> "Button | None":
        try:
            verb, request_id, digest, detail, *level = custom_id.split(":")
            risk = list(Risk)[int(level[0])] if level else None
            number, offer = (0, detail) if verb == Verb.OFFER else (int(detail), "")
            return cls(Verb(verb), request_id, urlsafe_b64decode(digest).hex(), number, risk, offer)
        except (ValueError, IndexError):
            return None

    @property
    def custom_id(self) -> str:
        # In hex, the whole digest would not fit in Discord's 100 characters.
        digest = urlsafe_b64encode(bytes.fromhex(self.digest)).decode()
        level = f":{self.risk.level}" if self.risk else ""
        return f"{self.verb}:{self.request_id}:{digest}:{self.offer or self.number}{level}"

    def drawn(self, label: str | None = None) -> Json:
        usual, style = _LOOKS[self.verb]
        return plain_button(label or usual, self.custom_id, style)


def plain_button(label: str, custom_id: str, style: Style = Style.GREY) -> Json:
    return {"type": _BUTTON, "style": style, "label": label, "custom_id": custom_id}


def rows(buttons: list[Json]) -> list[Json]:
    starts = range(0, len(buttons), _IN_A_ROW)
    return [{"type": _ROW, "components": buttons[at : at + _IN_A_ROW]} for at in starts]


def custom_ids_of(message: Json) -> list[str]:
    parts = [part for row in message.get("components") or [] for part in row.get("components", [])]
    return [part.get("custom_id", "") for part in parts]


def buttons_of(message: Json) -> list[Button]:
    return [button for each in custom_ids_of(message) if (button := Button.parse(each))]
