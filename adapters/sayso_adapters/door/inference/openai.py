"""The harmless part of OpenAI's Responses and Chat Completions APIs."""

from collections.abc import Iterator

from sayso_adapters.door.inference.shapes import (
    INLINE_DATA,
    MODEL_NAME,
    Shape,
    by_type,
    free,
    matching,
    objections,
    text_or,
    web_search,
)

_TOOLS: dict[str, Shape] = {}
_TOOL_LIST: Shape = [by_type(_TOOLS)]
_FUNCTION = free("name description parameters output_schema strict")
_TOOLS |= {
    "function": _FUNCTION | free("cache_control") | {"function": _FUNCTION},
    "custom": free("name description format custom"),
    "namespace": free("name description") | {"tools": _TOOL_LIST},
    "tool_search": free("execution description parameters"),
    "local_shell": free("name"),
    "apply_patch": free("name"),
    "web_search": web_search,
    "web_search_preview": web_search,
}

_TEXT = free("text annotations logprobs cache_control prompt_cache_breakpoint")
_FILE = free("filename detail") | {"file_data": INLINE_DATA}
_PART = by_type(
    {
        **dict.fromkeys(("text", "input_text", "output_text", "reasoning_text"), _TEXT),
        "refusal": free("refusal"),
        "encrypted_content": free("encrypted_content"),
        "input_image": free("detail") | {"image_url": INLINE_DATA},
        "image_url": free("cache_control") | {"image_url": free("detail") | {"url": INLINE_DATA}},
        "input_file": _FILE,
        "file": {"file": _FILE},
    }
)
_CONTENT = text_or([_PART])

_ITEM = free("id status call_id name namespace internal_chat_message_metadata_passthrough")
_ITEMS: dict[str, Shape] = {
    "message": _ITEM | free("role phase") | {"content": _CONTENT},
    "agent_message": _ITEM | free("author recipient") | {"content": _CONTENT},
    "reasoning": _ITEM | free("summary encrypted_content") | {"content": _CONTENT},
    "compaction": _ITEM | free("encrypted_content"),
    "compaction_trigger": _ITEM,
    "configuration_update": _ITEM | free("reasoning"),
    "additional_tools": _ITEM | free("role") | {"tools": _TOOL_LIST},
    "function_call": _ITEM | free("arguments encrypted_function_args"),
    "function_call_output": _ITEM | {"output": _CONTENT},
    "custom_tool_call": _ITEM | free("input"),
    "custom_tool_call_output": _ITEM | {"output": _CONTENT},
    "local_shell_call": _ITEM | free("action"),
    "tool_search_call": _ITEM | free("execution arguments"),
    "tool_search_output": _ITEM | free("execution") | {"tools": _TOOL_LIST},
    "web_search_call": _ITEM | free("action"),  # what is left of an earlier search
}
_INPUT = text_or([by_type(_ITEMS, untyped="message")])
_CHAT_MESSAGE = {
    **free("role name tool_call_id tool_calls refusal cache_control"),
    **free("reasoning reasoning_content reasoning_details"),
    "content": _CONTENT,
}
_CHOICE = by_type({"function": free("name function"), "custom": free("name custom")})

CALL: Shape = {
    **free("stream stream_options store temperature top_p top_k seed stop n user metadata usage"),
    **free("max_tokens max_output_tokens max_completion_tokens parallel_tool_calls truncation"),
    **free("reasoning reasoning_effort text verbosity response_format include service_tier"),
    **free("prompt_cache_key prompt_cache_retention prompt_cache_options client_metadata"),
    **free("frequency_penalty presence_penalty logprobs top_logprobs safety_identifier"),
    **free("context_management"),
    "model": MODEL_NAME,
    "instructions": matching(""),
    "input": _INPUT,
    "messages": [_CHAT_MESSAGE],
    "tools": _TOOL_LIST,
    "tool_choice": text_or(_CHOICE),
    "web_search_options": web_search,
}


# Its other commands, such as `open`, fetch a URL of the agent's choice.
_SEARCH: Shape = {
    **free("id max_output_tokens"),
    "model": MODEL_NAME,
    "input": _INPUT,
    "commands": free("search_query image_query response_length"),
    "settings": free("allowed_callers external_web_access"),
}


def search(value: object, where: str) -> Iterator[str]:
    """Codex's call for a search alone, which is never plain inference."""
    yield from objections(value, _SEARCH, where)
    yield from web_search(value, where)
