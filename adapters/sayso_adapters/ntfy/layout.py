"""A notification as ntfy takes it. Markdown stays off, so an agent's text stays text."""

import json
from collections.abc import Sequence

from sayso_adapters.channels.base import Posting
from sayso_adapters.channels.notification import Notification, NotificationFormat
from sayso_adapters.channels.screen import SCREENS
from sayso_adapters.ntfy.wire import Json
from sayso_gate.cards.text import escape
from sayso_gate.records import Request
from sayso_gate.risk import Risk

QUIET, NORMAL, RINGING = 2, 3, 4
_PRIORITY = {
    Risk.TRIVIAL: QUIET,
    Risk.LOW: NORMAL,
    Risk.MEDIUM: NORMAL,
    Risk.HIGH: 4,
    Risk.CRITICAL: 5,
}


def _can_be_pushed(text: str) -> bool:
    """Push services cut a payload at 4,000 bytes, and that includes the title and the buttons."""
    escapes = 5 * sum(map(text.count, "<>&"))  # each takes six bytes in the server's JSON
    return len(json.dumps(text, ensure_ascii=False).encode()) + escapes <= 2000


FORMATS = {
    platform: NotificationFormat(screen, _can_be_pushed) for platform, screen in SCREENS.items()
}


def priority(postings: Sequence[Posting], least: int = QUIET) -> int:
    if all(posting.silent for posting in postings):
        return QUIET
    requests = [posting.card.request for posting in postings]
    return max(least, *(min(_PRIORITY[each.risk], _loudest(each)) for each in requests))


def _loudest(request: Request) -> int:
    return NORMAL if request.is_notice else max(_PRIORITY.values())


def _undecoded(text: str) -> str:
    """The server would decode a MIME word, and show other text than was sent."""
    return text.replace("=?", "=" + escape("?"))


def view_action(label: str, url: str) -> Json:
    return {"action": "view", "label": label, "url": url}


def action(label: str, url: str, secret: str) -> Json:
    return {
        "action": "http",
        "label": _undecoded(label),
        "url": url,
        "method": "POST",
        "body": secret,
        "clear": True,
    }


def message(
    topic: str, sequence_id: str, shown: Notification, priority: int, actions: Sequence[Json] = ()
) -> Json:
    return {
        "topic": topic,
        "sequence_id": sequence_id,
        "title": _undecoded(shown.title),
        "message": shown.message,
        "priority": priority,
        "actions": list(actions),
    } | ({"click": shown.link} if shown.link else {})
