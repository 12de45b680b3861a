"""The harmless part of Anthropic's Messages API."""

from sayso_adapters.door.inference.shapes import (
    MODEL_NAME,
    Shape,
    anything,
    by_type,
    free,
    text_or,
    web_search,
)

_CUSTOM_TOOL = free("name description input_schema input_examples cache_control")
_TOOL = by_type(
    {
        "custom": _CUSTOM_TOOL,
        # The agent runs these itself, or they only search its own list of tools.
        **dict.fromkeys(("bash", "text_editor", "memory", "computer"), _CUSTOM_TOOL),
        **dict.fromkeys(("tool_search_tool_regex", "tool_search_tool_bm25"), _CUSTOM_TOOL),
        "web_search": web_search,
    },
    untyped="custom",
)

_BLOCKS: dict[str, Shape] = {}
_CONTENT = text_or([by_type(_BLOCKS)])
_INLINE = free("media_type data")
_SOURCE = by_type({"base64": _INLINE, "text": _INLINE, "content": {"content": _CONTENT}})
_TOOL_NAME = by_type({"tool_reference": free("name"), "tool_definition": {"definition": _TOOL}})
_BLOCKS |= {
    "text": free("text citations cache_control"),
    "thinking": free("thinking signature cache_control"),
    "redacted_thinking": free("data cache_control"),
    "compaction": free("content encrypted_content signature cache_control"),
    "image": free("cache_control") | {"source": _SOURCE},
    "document": free("title context citations cache_control") | {"source": _SOURCE},
    "search_result": free("source title citations cache_control") | {"content": _CONTENT},
    "tool_use": free("id name input caller cache_control"),
    "tool_result": free("tool_use_id cache_control") | {"content": _CONTENT},
    "tool_reference": free("tool_name cache_control"),
    "tool_addition": free("cache_control") | {"tool": _TOOL_NAME},
    "tool_removal": free("cache_control") | {"tool": _TOOL_NAME},
    # What is left in the conversation of an earlier search.
    "server_tool_use": free("id name input caller cache_control"),
    "web_search_tool_result": anything,
    "tool_search_tool_result": anything,
}

CALL: Shape = {
    **free("max_tokens stream temperature top_k top_p stop_sequences metadata thinking speed"),
    **free("tool_choice output_config output_format context_management cache_control"),
    **free("service_tier inference_geo diagnostics"),
    "model": MODEL_NAME,
    "system": _CONTENT,
    "messages": [free("role output_config clear_at") | {"content": _CONTENT}],
    "tools": [_TOOL],
}
