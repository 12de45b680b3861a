"""Takes the secrets out of one request's values, and then their copies out of the rest."""

import json
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from sayso_gate.detection import params
from sayso_gate.detection.file_names import is_credential
from sayso_gate.detection.files import credential_text_in
from sayso_gate.detection.names import Label, label_of
from sayso_gate.detection.patterns import NOWHERE, Context, merged, replaced, secrets_in
from sayso_gate.detection.values import is_secret, looks_generated

ERASED = "[erased]"

_MOST_REMEMBERED = 64  # each costs a pass over the whole request
_SHORTEST_COPY = 4
_LOOKED_THROUGH = 16_384  # of a credential file, for values that may have copies
_SETTING = re.compile(r"""[^\s="':,]+""")
# A card must show a password that could be code. The store need not keep it, so it is erased.
_ODD_PASSWORD = re.compile(r"(?=\S{0,200}\d)(?![/~]|\./|\w{1,20}://)\S{6,200}")
_PATH_KEY = re.compile(r"(?i:paths?|files?|file_?name|dest|destination|target|ur[il]|^name|^to)$")
_TEXT_KEY = re.compile(
    r"(?i:contents?|(?<!con)text|str(?:ing)?|data|body|new_source|edit|patch|diff|lines|value"
    r"|search|replace(?:ment)?|old|new|code|b(?:ase)?64)$"
)


class Eraser:
    def __init__(self) -> None:
        self.has_erased = False
        self._secrets: dict[str, None] = {}  # in the order in which they were found

    def whole(self, text: str, name: str = "") -> str:
        """For what is private whatever it says."""
        if not text or text == ERASED:
            return text
        start = text[:_LOOKED_THROUGH]
        self._remember(*(start[a:b] for a, b in secrets_in(start, Context(name))))
        self._remember(*(each for each in _SETTING.findall(start) if is_secret(each, Label.MAYBE)))
        self.has_erased = True
        return ERASED

    def values(self, value: Any, context: Context = NOWHERE, is_in_file: bool = False) -> Any:
        """Parsed JSON, less its recognised secrets and the text of credential files."""
        if value is None:
            return None
        if isinstance(value, str):
            if _is_file_name(context.name) or (is_in_file and _TEXT_KEY.search(context.name[-20:])):
                return self.whole(value)
            if label_of(context.name) is Label.PASSWORD and _ODD_PASSWORD.fullmatch(value):
                self._remember(value)
                return self.whole(value)
            return self._text(value, context)
        if isinstance(value, dict):
            is_in_file = is_in_file or _names_a_file(value, is_credential)
            return _with_keys(
                (
                    key,
                    key if _is_plain_key(key) else self._text(key),
                    self.values(child, inner, is_in_file),
                )
                for key, child, inner in params.entries(value, context)
            )
        if isinstance(value, list):
            return [
                # An item that names a file of its own goes by that name.
                self.values(
                    item, context if is_in_file else inner, is_in_file and not _names_a_file(item)
                )
                for item, inner in params.items(value, context)
            ]
        is_pin = type(value) is int and label_of(context.name) is Label.PASSWORD
        return self.whole(str(value)) if is_pin and value > 999 else value

    def _text(self, text: str, context: Context = NOWHERE) -> str:
        spans = secrets_in(text, context)
        for start, stop in spans[:_MOST_REMEMBERED]:
            self._remember(text[start:stop])
        for start, stop in credential_text_in(text):
            if self.whole(text[start:stop]) != text[start:stop]:
                spans.append((start, stop))
        if not spans:
            return text
        self.has_erased = True
        return replaced(text, merged(spans), ERASED)

    def _remember(self, *secrets: str) -> None:
        for secret in secrets:
            if len(secret) >= _SHORTEST_COPY and len(self._secrets) < _MOST_REMEMBERED:
                self._secrets[secret] = None

    def copies(self, value: Any, *, words_too: bool = True) -> Any:
        """Less each secret that was found, wherever it stands again with nothing to tell it by.

        A password may be a plain word, which among the params would more likely mean itself.
        """
        secrets = [each for each in self._secrets if words_too or looks_generated(each)]
        forms = {form for secret in secrets for form in _forms(secret) if form not in ERASED}
        return _without(value, sorted(forms, key=len, reverse=True)) if forms else value


def _is_plain_key(key: str) -> bool:
    return len(key) < 16 and key.isidentifier()


def _is_file_name(key: str) -> bool:
    """As in {".env": TEXT}. A dot alone would also take in a setting such as `sort.key`."""
    return (key.startswith(".") or "/" in key) and is_credential(key)


@lru_cache(maxsize=1024)
def _is_path_key(ending: str) -> bool:
    return bool(_PATH_KEY.search(ending))


def _names_a_file(value: Any, is_wanted: Callable[[str], object] = bool) -> bool:
    return isinstance(value, dict) and any(
        isinstance(path, str) and is_wanted(path)
        for key, given in value.items()
        if _is_path_key(key[-20:])
        for path in (given if isinstance(given, list) else [given])
    )


def _forms(secret: str) -> set[str]:
    """As it is, and as a send may render it: in JSON, in a URL, or with its markup escaped."""
    in_url = re.sub(r"[^A-Za-z0-9_.~-]", lambda c: "%" + c[0].encode().hex("%").upper(), secret)
    in_markup = re.sub(r"[*~|<>#\[\]]|_(?![^\W_])|(?<![^\W_])_", r"\\\g<0>", secret)
    return {secret, json.dumps(secret)[1:-1], in_url, in_markup}


def _without(value: Any, forms: list[str]) -> Any:
    if isinstance(value, dict):
        return {key: _without(child, forms) for key, child in value.items()}
    if isinstance(value, list):
        return [_without(item, forms) for item in value]
    if isinstance(value, str):
        for form in forms:
            value = value.replace(form, ERASED)
    return value


def _with_keys(entries: Iterable[tuple[str, str, Any]]) -> dict[str, Any]:
    """Numbers the keys that held a secret, so that no two become one."""
    return {
        new if new == old else f"{new} {number}": value
        for number, (old, new, value) in enumerate(entries, 1)
    }
