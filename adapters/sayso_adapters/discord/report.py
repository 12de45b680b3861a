"""The morning report as a Discord message."""

from sayso_adapters.discord.layout import message
from sayso_adapters.discord.markup import MESSAGE_LIMIT, bold, fenced, size
from sayso_adapters.discord.wire.rest import Json
from sayso_gate.morning.report import MorningReport


def report_message(report: MorningReport, link: str | None) -> Json:
    head, foot = f"{bold(report.title)}\n", f"\n-# The inbox has the rest: <{link}>" if link else ""
    text = report.text(
        lambda title, lines: f"{title}\n{fenced(lines)}" if lines else title,
        lambda text: size(head + text + foot) <= MESSAGE_LIMIT,
    )
    return message(head + text + foot)
