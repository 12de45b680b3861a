"""Takes a credential out of an answer as it streams, wherever the pieces are cut."""

import re
from functools import lru_cache

import regex

from sayso_adapters.network.redaction import REDACTED, forms_of, however_escaped

# The full pattern is slow. Past this much of an answer it runs only where a clue is found.
_SEARCHED_IN_FULL = 2**20
_CLUE = 12
_LONGEST_SPELLING = len("%25xx\\r\\n")  # of one character


class Secret:
    def __init__(self, token: str) -> None:
        forms = list(forms_of(token))
        source = "|".join(map(however_escaped, forms)).encode()
        self.whole = re.compile(source)
        self.unfinished = regex.compile(b"(?:%s)(*FAIL)" % source)  # so only a part can match
        self.longest = max(map(len, forms)) * _LONGEST_SPELLING
        self.clues = {clue.encode() for form in forms for clue in _clues(form)}

    def masked(self, data: bytes) -> bytes:
        """As long as before, so that a Content-Length stays true."""
        return self.whole.sub(lambda found: _mask(len(found[0])), data)

    def masked_text(self, text: str) -> str:
        return self.masked(text.encode("latin-1")).decode("latin-1")


@lru_cache(maxsize=64)
def secret_for(token: str) -> Secret:
    return Secret(token)


def _mask(length: int) -> bytes:
    return REDACTED.encode().ljust(length, b"*")[:length]


def _clues(form: str) -> list[str]:
    """Encoders leave letters and digits as they are. A line break can spoil only one of two."""
    run = max(re.findall(r"[A-Za-z0-9]*", form), key=len)
    half = min(len(run) // 2, _CLUE)
    return [run[:half], run[len(run) - half :]]


class Redacting:
    """Holds back only an ending that could start the secret, so events are not delayed."""

    def __init__(self, secret: Secret) -> None:
        self._secret, self._held, self._seen = secret, b"", 0

    def feed(self, piece: bytes, *, is_last: bool) -> bytes:
        secret, data = self._secret, self._held + piece
        if self._seen < _SEARCHED_IN_FULL or any(clue in data for clue in secret.clues):
            data = secret.masked(data)
        self._seen += len(piece)
        start = max(len(data) - secret.longest, 0)
        found = None if is_last else secret.unfinished.search(data, start, partial=True)
        end = found.start() if found else len(data)
        self._held = data[end:]
        return data[:end]
