"""Takes secrets out of what a provider answers, in each form in which it may echo them."""

import json
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from typing import Any

REDACTED = "[redacted]"

_SHORTEST_BASE64 = 4
_LINE_BREAK = r"(?:\r?\n|(?:\\r)?\\n)?"  # base64 is often wrapped


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        forms = [
            form for secret in sorted(secrets, key=len, reverse=True) for form in forms_of(secret)
        ]
        self._pattern = re.compile("|".join(map(however_escaped, forms))) if forms else None

    def __call__(self, value: Any) -> Any:
        """Redacts text, or every key and value of parsed JSON."""
        if self._pattern is None or value is None or isinstance(value, bool):
            return value
        if isinstance(value, dict):
            return {self(key): self(child) for key, child in value.items()}
        if isinstance(value, list):
            return [self(child) for child in value]
        text, found = self._pattern.subn(REDACTED, str(value))
        return text if found else value


def forms_of(secret: str) -> Iterator[str]:
    raw = secret.encode()
    yield secret
    whole = b64encode(raw).decode()
    encodings = [whole, whole.rstrip("=")]
    # Inside a longer text, a secret encodes in one of three ways, by where it starts. The
    # characters at either end depend on its neighbours, so they are left out.
    for offset in range(3):
        start, stop = -(-offset * 4 // 3), (offset + len(raw)) * 4 // 3
        encodings.append(b64encode(bytes(offset) + raw).decode()[start:stop])
    for encoding in encodings:
        if len(encoding) >= _SHORTEST_BASE64:
            yield from dict.fromkeys((encoding, encoding.replace("+", "-").replace("/", "_")))


def however_escaped(text: str) -> str:
    """Encoders differ in which characters they escape, so each may be spelt either way."""
    return _LINE_BREAK.join(f"(?:{'|'.join(_spellings(char))})" for char in text)


def _spellings(char: str) -> Iterator[str]:
    units = char.encode("utf-16-be").hex(" ", 2).split()
    yield "(?i:" + "".join(f"%(?:25)?{byte:02x}" for byte in char.encode()) + ")"
    yield "(?i:" + "".join(rf"\\u{unit}" for unit in units) + ")"
    shorthand = {" ": "+", "/": "\\/"}.get(char, json.dumps(char, ensure_ascii=False)[1:-1])
    yield from map(re.escape, dict.fromkeys((shorthand, char)))
