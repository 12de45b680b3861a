"""The History page: what has ended, and a search of it."""

import re

from aiohttp import web

from sayso_bot.web.inbox.call import PageCall
from sayso_bot.web.inbox.chart import chart
from sayso_gate.history import Filter

PAGE = 50


def _cursor(call: PageCall) -> str:
    before = call.query.get("before", "")
    return before if re.fullmatch(r"[0-9a-f-]{36}", before) else ""


async def history(call: PageCall) -> web.Response:
    text, everything = call.query.get("q", "").strip()[:200], "all" in call.query
    wanted = Filter(ended=True, hide_allowed=not everything, text=text)
    requests, older = await call.view.page(wanted, PAGE, _cursor(call))
    return call.page(
        "history",
        cards=[call.view.short_card(request) for request in requests],
        older=older,
        text=text,
        everything=everything,
        chart=chart(await call.view.endings(), call.service.store.now()),
    )
