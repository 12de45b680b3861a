"""A notification in the form that each Companion app reads."""

import json
from collections.abc import Sequence
from enum import Enum, auto

from sayso_adapters.channels.notification import Notification, NotificationFormat
from sayso_adapters.channels.screen import SCREENS
from sayso_adapters.home_assistant.text import for_android
from sayso_adapters.home_assistant.wire import Json
from sayso_config.channels import Platform
from sayso_gate.approval.phone_buttons import Button

# Ends the action of a button that opens a text field: no two buttons may share one.
WITH_NOTE = "_NOTE"
# An iPhone takes ten, but each one's secret must fit in the push too.
_MOST_BUTTONS = {"android": 3, "ios": 5}
_NEED_UNLOCKING = {Button.APPROVE, Button.CONFIRM, Button.OFFER, Button.CHOICE, Button.REPLY}


class Loudness(Enum):
    URGENT = auto()
    NORMAL = auto()
    QUIET = auto()


_IOS_LEVELS = {
    Loudness.URGENT: "time-sensitive",
    Loudness.NORMAL: "active",
    Loudness.QUIET: "passive",
}


def _can_be_pushed(text: str) -> bool:
    """Once escaped, a whole push must fit in 4 KB."""
    return len(json.dumps(for_android(text))) <= 2300


FORMATS = {
    platform: NotificationFormat(
        screen, _can_be_pushed, _MOST_BUTTONS[platform], has_text_field=True
    )
    for platform, screen in SCREENS.items()
}


def push(
    notification: Notification,
    platform: Platform,
    tag: str,
    loudness: Loudness,
    secrets: Sequence[str],  # one for each of its buttons
    *,
    takes_note: bool,
) -> Json:
    title, message = notification.title, notification.message
    data: Json = {"tag": tag}
    if platform == "ios":
        data["push"] = {"interruption-level": _IOS_LEVELS[loudness]}
    else:
        title, message = for_android(title), for_android(message)
        # `priority` gets it past a dozing phone; the channel decides whether it rings.
        data |= {"priority": "high", "channel": "sayso", "importance": "high"}
        if loudness is Loudness.QUIET:
            data |= {"channel": "sayso quiet", "importance": "low"}
    if notification.link:
        data["url" if platform == "ios" else "clickAction"] = notification.link
    if secrets:
        data["actions"] = _actions(notification, platform, secrets, takes_note)
    return {"title": title, "message": message, "data": data}


def clearing(tag: str) -> Json:
    return {"message": "clear_notification", "data": {"tag": tag}}


def _actions(
    shown: Notification, platform: Platform, secrets: Sequence[str], takes_note: bool
) -> list[Json]:
    # Android's pushes carry only strings, and iOS reads only a boolean.
    unlocked = {"authenticationRequired": True if platform == "ios" else "true"}
    actions: list[Json] = [
        {"action": secret, "title": shown.label(button, place)}
        | (unlocked if button in _NEED_UNLOCKING else {})
        | (
            {"action": secret + WITH_NOTE, "behavior": "textInput"}
            if button is Button.REPLY
            else {}
        )
        for place, (button, secret) in enumerate(zip(shown.buttons, secrets, strict=True), 1)
    ]
    if takes_note and len(actions) < _MOST_BUTTONS[platform]:
        action = secrets[shown.buttons.index(Button.DENY)] + WITH_NOTE
        actions.append({"action": action, "title": "Deny with note", "behavior": "textInput"})
    return actions
