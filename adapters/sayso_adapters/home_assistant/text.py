"""What Home Assistant and its apps read into a text, and how to keep them from it."""

import html
import re

# A tag, an entity, a written-out line break, or an emoji's name between colons.
_READ_BY_ANDROID = re.compile(r"<(?!\s)|&#?\w*(?:;|$)|\\(?:[nr]|$)|:(?!\d\d?:)[\w+|-]+:")


def for_android(text: str) -> str:
    """Its app turns a written \\n into a line break and :name: into an emoji, then parses HTML."""
    escaped = html.escape(text, quote=False).replace("\\", "&#92;")
    escaped = re.sub(r":(?! )", "&#58;", escaped)
    return re.sub(r"(?m)(?:^|(?<= )) ", "&nbsp;", escaped)


def android_would_alter(text: str) -> bool:
    return bool(_READ_BY_ANDROID.search(text)) or html.unescape(text) != text


def without_markdown(text: str) -> str:
    return re.sub(r"(?m)[\\`*_~|#<>&\[\]]|:(?=//)|^[-+=]", r"\\\g<0>", text)
