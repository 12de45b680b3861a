"""Takes a credential out of an answer as it streams, wherever the pieces are cut."""

import re
from functools import lru_cache

import regex
from ahocorasick_rs import BytesAhoCorasick, MatchKind

from sayso_adapters.network.redaction import REDACTED, forms_of, however_escaped

# The full pattern is slow, so it runs only around a clue. Within this much of an answer,
# an escaped letter or digit is a clue too.
_SEARCHED_IN_FULL = 2**20
_ESCAPED_LETTER = re.compile(rb"(?:%|%25|\\[uU]00)[3-7][0-9A-Fa-f]")
_CLUE = 12
_SHORTEST_PASSWORD = 8  # to mask a shorter one would spoil ordinary answers
_LONGEST_SPELLING = len("%25xx\\r\\n")  # of one byte


class Secret:
    def __init__(self, token: str) -> None:
        password = token.partition(":")[2]  # a server that takes a login apart has this by itself
        secrets = [token, password] if len(password) >= _SHORTEST_PASSWORD else [token]
        forms = [form for secret in secrets for form in forms_of(secret)]
        source = "|".join(map(however_escaped, forms)).encode()
        self._whole = re.compile(source)
        self.unfinished = regex.compile(b"(?:%s)(*FAIL)" % source)  # so only a part can match
        letter = rb"[\w+/=%%\\.~%b-]" % b"".join(b"\\x%02x" % each for each in set(token.encode()))
        # Matched backwards: a last word, and any lines of wrapped base64 before it.
        self.last_word = regex.compile(rb"(?r)(?:%b{16,}\r?\n)*%b*\r?" % (letter, letter))
        self.longest = max(len(form.encode()) for form in forms) * _LONGEST_SPELLING
        clues = {clue.encode() for form in forms for clue in _clues(form)}
        self._clues = BytesAhoCorasick(clues, MatchKind.LeftmostFirst) if all(clues) else None

    def masked(self, data: bytes, *, is_late: bool = False) -> bytes:
        """As long as before, so that a Content-Length stays true."""
        parts: list[bytes] = []
        done = 0
        for start, end in self._around_clues(data, is_late):
            for found in self._whole.finditer(data, start, end):
                parts += data[done : found.start()], _mask(len(found[0]))
                done = found.end()
        return b"".join([*parts, data[done:]]) if parts else data

    def _around_clues(self, data: bytes, is_late: bool) -> list[tuple[int, int]]:
        """The stretches that could hold the secret, in order and apart."""
        if self._clues is None:
            return [(0, len(data))]
        clues = [(start, end) for _, start, end in self._clues.find_matches_as_indexes(data)]
        if not is_late:
            clues += (found.span() for found in _ESCAPED_LETTER.finditer(data))
        stretches: list[tuple[int, int]] = []
        for start, end in sorted(clues):
            start, end = max(start - self.longest, 0), end + self.longest
            if stretches and start <= stretches[-1][1]:
                stretches[-1] = stretches[-1][0], max(end, stretches[-1][1])
            else:
                stretches.append((start, end))
        return stretches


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
    """Holds back each piece's last word. An event ends in a blank line, so it is not delayed.

    To hold only what starts like the secret would let an agent test its guesses, letter by letter,
    by where an answer is cut. So that is done only once the server has fallen silent.
    """

    def __init__(self, secret: Secret) -> None:
        self.secret, self.held, self._seen = secret, b"", 0

    def feed(self, piece: bytes, *, is_last: bool) -> bytes:
        secret = self.secret
        data = secret.masked(self.held + piece, is_late=self._seen >= _SEARCHED_IN_FULL)
        self._seen += len(piece)
        start = max(len(data) - secret.longest, 0)
        found = None if is_last else secret.last_word.match(data, start)
        return self._hold(data, found)

    def after_silence(self) -> bytes:
        return self._hold(self.held, self.secret.unfinished.search(self.held, partial=True))

    def _hold(self, data: bytes, ending: "regex.Match[bytes] | None") -> bytes:
        end = ending.start() if ending else len(data)
        self.held = data[end:]
        return data[:end]
