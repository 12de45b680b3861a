"""Tells a GraphQL call that only reads from one that may write. When unsure, it writes."""

import re

from graphql import GraphQLError, parse
from graphql.language import FragmentDefinitionNode, OperationDefinitionNode, OperationType

from sayso_adapters.door import strict_json

MAX_BODY = 1 << 20
MAX_DOCUMENT = 100_000  # characters, in all the documents of one call
MAX_TOKENS = 20_000

# Any other key, such as `extensions` or `id`, may name a stored document to run in its place.
_KEY_TYPES = {"query": str, "operationName": str | None, "variables": dict | None}
# Servers disagree on whether these end a comment, and so on what the rest of its line is.
_DOUBTFUL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x85\u2028\u2029\ud800-\udfff]|\r(?!\n)")


def is_query(body: bytes) -> bool:
    """For the JSON body of a POST: one call, or a batch of them."""
    if len(body) > MAX_BODY:
        return False
    try:
        sent = strict_json.loads(body)
    except (ValueError, RecursionError):
        return False
    calls = sent if isinstance(sent, list) else [sent]
    if not calls or not all(map(_is_plain_call, calls)):
        return False
    documents = [call["query"] for call in calls]
    return sum(map(len, documents)) <= MAX_DOCUMENT and all(map(is_query_document, documents))


def is_query_document(text: str) -> bool:
    if len(text) > MAX_DOCUMENT or _DOUBTFUL.search(text):
        return False
    try:
        document = parse(text, no_location=True, max_lexical_tokens=MAX_TOKENS)
    except (GraphQLError, RecursionError):
        return False
    operations = [
        part for part in document.definitions if not isinstance(part, FragmentDefinitionNode)
    ]
    return bool(operations) and all(
        isinstance(part, OperationDefinitionNode) and part.operation is OperationType.QUERY
        for part in operations
    )


def _is_plain_call(call: object) -> bool:
    return (
        isinstance(call, dict)
        and "query" in call
        and all(key in _KEY_TYPES and isinstance(call[key], _KEY_TYPES[key]) for key in call)
    )
