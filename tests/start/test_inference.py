"""Which calls to a model pass as inference, and which are writes."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso_adapters.door.inference import WEB_SEARCH, why_not_inference

URL = "https://files.example/x?d=secret"
PNG = "data:image/png;base64,AAAA"
SCHEMA = {"type": "object", "properties": {"url": {"type": "string"}, "mcp_servers": {}}}


def says(*blocks):
    return {"model": "m", "messages": [{"role": "user", "content": list(blocks)}]}


def gives(*parts):
    return {"model": "m", "input": [{"role": "user", "content": list(parts)}]}


def tells(*parts):
    return {"contents": [{"role": "user", "parts": list(parts)}]}


def image(**source):
    return {"type": "image", "source": source}


def result(*blocks):
    return {"type": "tool_result", "tool_use_id": "t", "content": list(blocks)}


def judged(wire, call):
    return why_not_inference(wire, json.dumps(call).encode())


PLAIN = [
    ("anthropic", says({"type": "text", "text": URL})),
    ("anthropic", says(result(image(type="base64", media_type="image/png", data="AAAA")))),
    ("anthropic", says({"type": "tool_use", "input": image(type="url", url=URL)})),
    ("anthropic", {"tools": [{"name": "web_fetch", "input_schema": SCHEMA, "new_flag": True}]}),
    ("anthropic", {"tools": [{"type": "bash_20250124", "name": "bash"}], "system": "Be brief."}),
    ("openai", gives({"type": "input_image", "image_url": PNG})),
    ("openai", {"input": URL, "tools": [{"type": "function", "parameters": SCHEMA}]}),
    ("openai", says({"type": "image_url", "image_url": {"url": PNG}})),
    ("openai", {"messages": [{"role": "assistant", "content": None, "tool_calls": [{}]}]}),
    ("gemini", tells({"inlineData": {"mimeType": "image/png", "data": "AAAA"}}, {"text": URL})),
    ("gemini", {"project": "p", "request": tells({"functionCall": {"args": {"fileData": URL}}})}),
]
REACHING = [
    ("anthropic", {"tools": [{"type": "web_fetch_20250910", "name": "web_fetch"}]}),
    ("anthropic", {"tools": [{"type": "code_execution_20250825", "name": "code_execution"}]}),
    ("anthropic", {"tools": [{"type": "invented_next_year", "name": "x"}]}),
    ("anthropic", {"tools": [{"Type": "web_fetch_20250910", "name": "x"}]}),
    ("anthropic", {"tools": {"type": "web_fetch_20250910"}}),
    ("anthropic", {"mcp_servers": [{"type": "url", "url": URL, "name": "x"}]}),
    ("anthropic", {"container": "c1"}),
    ("anthropic", says(image(type="url", url=URL))),
    ("anthropic", says(image(type="base64", url=URL))),
    ("anthropic", says(result(image(type="file", file_id="f1")))),
    ("anthropic", {"system": [{"type": "document", "source": {"type": "url", "url": URL}}]}),
    ("anthropic", {"tools": [{"type": "web_search_20250305"}, {"type": "web_fetch_20250910"}]}),
    ("openai", {"tools": [{"type": "mcp", "server_url": URL}]}),
    ("openai", {"tools": [{"type": "namespace", "tools": [{"type": "code_interpreter"}]}]}),
    ("openai", {"input": [{"type": "additional_tools", "tools": [{"type": "mcp"}]}]}),
    ("openai", {"input": [{"type": "item_reference", "id": "i1"}]}),
    ("openai", {"previous_response_id": "r1"}),
    ("openai", {"prompt": {"id": "p1"}}),
    ("openai", {"tool_choice": {"type": "file_search"}}),
    ("openai", {"instructions": [{"type": "input_file", "file_url": URL}]}),
    ("openai", {"model": "gpt-4o-search-preview"}),
    ("openai", {"model": "vendor/model:online"}),
    ("openai", {"plugins": [{"id": "web"}]}),
    ("openai", gives({"type": "input_image", "image_url": URL})),
    ("openai", gives({"type": "input_file", "file_url": URL})),
    ("openai", gives({"type": "input_file", "file_id": "f1"})),
    ("openai", says({"type": "image_url", "image_url": {"url": URL}})),
    ("openai", says({"type": "image_url", "image_url": URL})),
    ("openai", says({"type": "file", "file": {"file_data": URL}})),
    ("gemini", {"tools": [{"urlContext": {}}]}),
    ("gemini", {"tools": [{"functionDeclarations": [], "url_context": {}}]}),
    ("gemini", {"request": {"tools": [{"codeExecution": {}}]}}),
    ("gemini", {"cachedContent": "cachedContents/1"}),
    ("gemini", tells({"fileData": {"fileUri": URL}})),
    ("gemini", tells({"functionResponse": {"parts": [{"fileData": {"fileUri": URL}}]}})),
]
SEARCHING = [
    ("anthropic", {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}),
    ("openai", {"tools": [{"type": "web_search"}]}),
    ("openai", {"web_search_options": {}}),
    ("gemini", {"tools": [{"googleSearch": {}}]}),
]
every_wire = pytest.mark.parametrize("wire", ["anthropic", "openai", "gemini"])


def test_text_and_the_agents_own_tools_are_inference():
    assert [each for each in PLAIN if judged(*each)] == []


def test_a_call_that_has_the_provider_reach_something_is_a_write():
    assert [each for each in REACHING if judged(*each) in (None, WEB_SEARCH)] == []


def test_a_search_alone_is_told_apart():
    assert [each for each in SEARCHING if judged(*each) != WEB_SEARCH] == []


def test_the_reason_names_what_was_found():
    assert "messages.content.source.type=url" in judged("anthropic", says(image(type="url")))


@every_wire
def test_a_body_that_two_parsers_could_read_differently_is_a_write(wire):
    odd = [b"", b"null", b"[]", b"{}{}", b"\x1f\x8b\x08", "{}".encode("utf-16"), b"[" * 100_000]
    odd += [b'{"tools": [{"urlContext": {}}], "tools": []}', b'{"tools": NaN}']
    assert [body for body in odd if not why_not_inference(wire, body)] == []


_WORDS = st.sampled_from(["type", "tools", "messages", "input", "content", "contents", "text"])
_JSON = st.recursive(
    st.none() | st.integers() | _WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_WORDS, inner, max_size=3),
    max_leaves=8,
)


@given(call=_JSON)
def test_any_json_gets_a_short_verdict(call):
    assert all(len(judged(wire, call) or "") < 400 for wire in ("anthropic", "openai", "gemini"))


def test_a_call_for_a_search_alone_is_web_search_unless_it_opens_a_page():
    def why(**commands):
        return why_not_inference(
            "openai-search", json.dumps(gives() | {"commands": commands}).encode()
        )

    assert why() == why(search_query=[{"q": "vat rate"}]) == WEB_SEARCH
    assert "commands.open" in why(search_query=[{"q": "vat"}], open=[{"ref_id": URL}])
