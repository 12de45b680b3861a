"""A notification as ntfy takes it. Markdown stays off, so an agent's text stays text."""

import json
from collections.abc import Sequence

from sayso_adapters.channels.base import Posting
from sayso_adapters.channels.notification import Notification, NotificationFormat
from sayso_adapters.ntfy.wire import Json
from sayso_gate.approval.deciding import Verdict
from sayso_gate.risk import Risk

QUIET, NORMAL, RINGING = 2, 3, 4
_PRIORITY = {
    Risk.TRIVIAL: QUIET,
    Risk.LOW: NORMAL,
    Risk.MEDIUM: NORMAL,
    Risk.HIGH: 4,
    Risk.CRITICAL: 5,
}


def _pushed_size(text: str) -> int:
    """As the server's JSON has it, where each of < > & takes six bytes."""
    return len(json.dumps(text, ensure_ascii=False).encode()) + 5 * sum(map(text.count, "<>&"))


# Push services cut a payload at 4,000 bytes, and that includes the title and the buttons.
FORMAT = NotificationFormat(room=2500, size=_pushed_size)


def priority(postings: Sequence[Posting], least: int = QUIET) -> int:
    if all(posting.silent for posting in postings):
        return QUIET
    return max(least, *(_PRIORITY[posting.card.request.risk] for posting in postings))


def button(verdict: Verdict, url: str, secret: str) -> Json:
    label = verdict.title()
    return {
        "action": "http",
        "label": label,
        "url": url,
        "method": "POST",
        "body": secret,
        "clear": True,
    }


def message(
    topic: str, sequence_id: str, shown: Notification, priority: int, buttons: Sequence[Json] = ()
) -> Json:
    return {
        "topic": topic,
        "sequence_id": sequence_id,
        "title": shown.title,
        "message": shown.message,
        "priority": priority,
        "actions": list(buttons),
    }
