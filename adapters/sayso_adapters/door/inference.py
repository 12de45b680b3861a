"""Whether a call to a model is inference alone."""


def why_not_inference(wire: str, body: bytes) -> str | None:
    return f"The door cannot yet judge the format {wire}."
