"""Reads the JSON that a caller sent or typed, so that it has one meaning and holds no key."""

import itertools
import json
import re
from codecs import BOM_UTF8
from typing import Any

from sayso_gate.action import MAX_DEPTH, MAX_ELEMENTS, Params
from sayso_gate.errors import Refusal

_CREDENTIAL = re.compile(rb"sayso_(?:key|token_[0-9a-f-]{36})_[0-9a-f]{64}")


def without_credentials(raw: bytes) -> bytes:
    """What is sent gets stored, backed up and shown to approvers, who could then use the key."""
    if _CREDENTIAL.search(raw):
        raise Refusal(
            "invalid",
            "This holds a sayso API key or approval token, which would be stored and shown. "
            "Leave it out, or name the variable or file that holds it.",
        )
    return raw


def _one_meaning(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    made = dict(pairs)
    # Parsers disagree on which of two equal keys wins, so what runs might not be what shows.
    if len(made) < len(pairs):
        raise Refusal("malformed", "The body has an object with a duplicate key.")
    return made


def _counting_decoder() -> json.JSONDecoder:
    """Gives up early on a body with far more objects than the limit, each of which costs a call."""
    objects = itertools.count()

    def counted(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if next(objects) > 2 * MAX_ELEMENTS:
            raise Refusal("invalid", f"params: over the limit of {MAX_ELEMENTS:,} elements")
        return _one_meaning(pairs)

    return json.JSONDecoder(object_pairs_hook=counted)


_DECODER = json.JSONDecoder(object_pairs_hook=_one_meaning)


def parse_json(raw: bytes) -> Any:
    decoder = _DECODER if len(raw) < MAX_ELEMENTS else _counting_decoder()
    try:
        return decoder.decode(raw.removeprefix(BOM_UTF8).decode())
    except RecursionError:
        raise Refusal(
            "invalid", f"params: nested deeper than the limit of {MAX_DEPTH} levels"
        ) from None
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise Refusal("malformed", f"The body is not valid JSON in UTF-8: {error}") from None
    except ValueError:
        raise Refusal("invalid", "params: an integer is beyond the limit of RFC 8785") from None


def parse_params(text: str) -> Params:
    """Params as a person typed them."""
    params = parse_json(without_credentials(text.encode(errors="surrogatepass")))
    if not isinstance(params, dict):
        raise Refusal("invalid", "params: write a JSON object")
    return params
