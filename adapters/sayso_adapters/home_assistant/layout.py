"""A notification in the form that each Companion app reads."""

import html
import json
import math
import re
from collections.abc import Mapping
from enum import Enum, auto

from sayso_adapters.channels.notification import Notification, NotificationFormat
from sayso_adapters.home_assistant.wire import Json
from sayso_config.channels import Platform
from sayso_gate.approval.deciding import Verdict

# Ends the action of the button that asks for a note: no two buttons may share one.
WITH_NOTE = "_NOTE"


class Tone(Enum):
    URGENT = auto()
    NORMAL = auto()
    QUIET = auto()


_IOS_LEVELS = {Tone.URGENT: "time-sensitive", Tone.NORMAL: "active", Tone.QUIET: "passive"}


def _as_html(text: str) -> str:
    """Android parses HTML, which would also close up indentation."""
    return re.sub(r"(?m)(?:^|(?<= )) ", "&nbsp;", html.escape(text, quote=False))


def _size(text: str) -> int:
    """Android cuts text at 1,024 characters. Once escaped, a whole push must fit in 4 KB."""
    return max(len(text.encode()), math.ceil(len(json.dumps(_as_html(text))) / 3))


FORMAT = NotificationFormat(room=1000, size=_size)


def push(
    notification: Notification,
    platform: Platform,
    tag: str,
    tone: Tone,
    secrets: Mapping[Verdict, str],
) -> Json:
    title, message = notification.title, notification.message
    data: Json = {"tag": tag}
    if platform == "ios":
        data["push"] = {"interruption-level": _IOS_LEVELS[tone]}
    else:
        title, message = _as_html(title), _as_html(message)
        # `priority` gets it past a dozing phone; the channel decides whether it rings.
        data |= {"priority": "high", "channel": "sayso", "importance": "high"}
        if tone is Tone.QUIET:
            data |= {"channel": "sayso quiet", "importance": "low"}
    if secrets:
        data["actions"] = _actions(platform, secrets)
    return {"title": title, "message": message, "data": data}


def clearing(tag: str) -> Json:
    return {"message": "clear_notification", "data": {"tag": tag}}


def _actions(platform: Platform, secrets: Mapping[Verdict, str]) -> list[Json]:
    # Android's pushes carry only strings, and iOS reads only a boolean.
    yes = True if platform == "ios" else "true"
    actions: list[Json] = []
    if approve := secrets.get(Verdict.APPROVE):
        actions.append({"action": approve, "title": "Approve", "authenticationRequired": yes})
    if deny := secrets.get(Verdict.DENY):
        actions += [
            {"action": deny, "title": "Deny"},
            {"action": deny + WITH_NOTE, "title": "Deny with note", "behavior": "textInput"},
        ]
    return actions
