"""The harmless part of Google's Gemini API, as its own clients spell it."""

from sayso_adapters.door.inference.shapes import MODEL_NAME, Shape, free, web_search

_MEDIA: dict[str, Shape] = {"inlineData": free("mimeType data displayName")}
_PART: Shape = {
    **free("text thought thoughtSignature functionCall mediaResolution"),
    **_MEDIA,
    "functionResponse": {**free("id name response"), "parts": [_MEDIA]},
}
_CONTENT: Shape = {**free("role"), "parts": [_PART]}
_REQUEST: dict[str, Shape] = {
    **free("generationConfig safetySettings labels session_id"),
    "model": MODEL_NAME,
    "contents": [_CONTENT],
    "systemInstruction": _CONTENT,
    "tools": [free("functionDeclarations") | {"googleSearch": web_search}],
    "toolConfig": free("functionCallingConfig"),
}

CALL: Shape = {
    **_REQUEST,
    "generateContentRequest": _REQUEST,  # to count tokens
    # A signed-in client wraps its call.
    **free("project user_prompt_id enabled_credit_types"),
    "request": _REQUEST,
}
