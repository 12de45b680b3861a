"""What a phone makes of a notification. It is modelled on the apps' source; no phone was run."""

import html
import re
import textwrap

COLUMNS = 46
ROWS = {"android": 12, "ios": 18}


def companion_android(text):
    """Home Assistant's Android app: line breaks, then emoji, then HTML."""
    text = re.sub(r"\r\n|\r|\n|\\r\\n|\\r|\\n", "<br>", text)
    text = re.sub(r":(smile|x|b|100):", "\N{WHITE SMILING FACE}", text)
    text = re.sub(" +", " ", text).replace("<br>", "\n")
    return html.unescape(re.sub(r"<[^\s>][^>]*>?", "", text)).replace("\xa0", " ")


def drawn(message, platform):
    """The lines that show above the buttons of an opened notification."""
    if platform == "android":
        message = message.encode("utf-16-le")[:2048].decode("utf-16-le", "ignore")
        message = "\n".join(" ".join(line.split()) for line in message.split("\n"))
    lines, rows = [], ROWS[platform]
    for line in filter(None, message.split("\n")):
        lines.append(line[: rows * COLUMNS])
        rows -= len(textwrap.wrap(line.replace("/", "/ "), COLUMNS))
        if rows <= 0:
            break
    return "\n".join(lines)
