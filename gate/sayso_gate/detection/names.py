"""What the name of a param, a variable or an option says about its value."""

import re
from enum import Enum, auto
from functools import lru_cache

LONGEST_NAME = 100
# Each name that has a label holds one of these, in some letter case.
STEMS = ("pass", "pw", "secret", "token", "key", "cred", "auth", "cookie", "pat", "sig", "salt")


class Label(Enum):
    PASSWORD = auto()  # a person may have chosen it, so it can be words
    TOKEN = auto()
    MAYBE = auto()  # a secret only if it looks generated
    KEY = auto()  # and for this, only if it is long too


_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_PASSWORD = re.compile(
    r"(?:^|_)(?:\w*(?:passw(?:or)?ds?|passphrase|passcode|secret)|pwd?|requirepass"
    r"|(?:db|pg|ssh|smtp|ftp|mail|user|admin|root|key|store|sql)?_?(?:pass|pwd))$"
)
_TOKEN = re.compile(
    r"(?:token|credentials?|secrets|authorization|cookie|(?:^|_)(?:api|access|account|app|auth"
    r"|client|encryption|licen[cs]e|master|private|secret|shared|signing|subscription)_?keys?)$"
)
_KEY = re.compile(r"(?:^|_)(?:keys?|tokens|creds?|auth|pat|sig|signature|salt)$")
# These come after a label, and change nothing.
_VARIANT = re.compile(
    r"(?:_(?:prod|production|staging|dev|test|live|old|new|value|base|b|hash|confirm\w*))+$"
)
# These say that the value is something about a secret, or another kind of key, token or pass.
_ABOUT = re.compile(
    r"(?:^|_)(?:ur[il]|endpoint|host|server|domain|port|file|filename|path|dir|folder|name|user"
    r"|username|email|id|arn|ref|type|kind|mode|method|format|count|length|limit|size|ttl|expir\w+"
    r"|at|env|var|header|field|prefix|pattern|policy|prompt|label|command|cmd|script|query|sql"
    r"|table|database|region|scope|version|enabled|required|stdin|helper|provider)s?$"
    r"|(?:^|_)(?:primary|foreign|sort|partition|cache|public|publishable|object|s|row|issue"
    r"|project|idempotency|hot|page|next|sync|continuation|max|min|first|second|last|no|with)"
    r"_(?:key|token|pass|password)s?$"
)


def label_of(name: str) -> Label | None:
    return _label_of(name[-LONGEST_NAME:])


@lru_cache(maxsize=4096)
def _label_of(name: str) -> Label | None:
    words = "_".join(_WORD.findall(name)).lower()
    stem = _VARIANT.sub("", words)
    if _ABOUT.search(stem):
        return None
    if _PASSWORD.search(stem):
        return Label.PASSWORD
    if _TOKEN.search(stem):
        return Label.TOKEN
    if _KEY.search(stem):
        # STRIPE_KEY is a secret far more often than KEY or stripe_key is.
        is_variable = name.isupper() and stem.endswith(("_key", "_pat", "_auth"))
        return Label.TOKEN if is_variable else Label.KEY
    starts = ["_".join(words.split("_")[:end]) for end in range(1, words.count("_") + 1)]
    is_inside = any(_PASSWORD.search(start) or _TOKEN.search(start) for start in starts)
    return Label.MAYBE if is_inside else None
