"""Tells a plain call to a model from one that has the provider fetch or reach something.

Only shapes that are known to be harmless pass, so a feature that a provider adds later is a write.
"""

from sayso_adapters.door import strict_json
from sayso_adapters.door.inference import anthropic, gemini, openai
from sayso_adapters.door.inference.shapes import Shape, objections
from sayso_gate.site import WEB_SEARCH

__all__ = ["WEB_SEARCH", "why_not_inference"]

_CALLS: dict[str, Shape] = {
    "anthropic": anthropic.CALL,
    "openai": openai.CALL,
    "openai-search": openai.search,
    "gemini": gemini.CALL,
}


def why_not_inference(wire: str, body: bytes) -> str | None:
    """None for a plain call. `WEB_SEARCH` only if nothing else stands in the way."""
    found = None
    try:
        call = strict_json.loads(body)
        for found in objections([] if call is None else call, _CALLS[wire], ""):
            if found != WEB_SEARCH:
                break
    except (ValueError, RecursionError):
        return "Its body is not plain JSON, so sayso cannot tell what the provider would do."
    return found
