import json
import random

import pytest

from sayso_adapters.door.graphql import is_query, is_query_document
from tests.hostile.fuzzing import EFFORT

READ = "query Viewer($n: Int = 1) { viewer { ...Name } } fragment Name on User { login }"
WRITE = "mutation { deleteRepository(id: 1) { id } }"


def call(query=READ, **more):
    return json.dumps({"query": query, **more})


@pytest.mark.parametrize(
    "body",
    [
        call(),
        call('{ mutation: search(query: "mutation { x }") { id } } # mutation\r\n'),
        call(operationName="Viewer", variables={"query": WRITE, "id": 1, "ID": 2}),
        call(operationName=None, variables=None),
        f"[{call()}, {call()}]",
    ],
)
def test_a_query_is_a_read(body):
    assert is_query(body.encode())


@pytest.mark.parametrize(
    "body",
    [
        call(WRITE),
        call("subscription { events }"),
        call(f"{READ} {WRITE}", operationName="Viewer"),
        call(f"{READ} type User {{ login: String }}"),
        call("fragment Name on User { login }"),
        call(f"{READ} # \u2028{WRITE}"),
        call("{ viewer"),
        call(""),
        call(None),
        call([READ]),
        call("{ a" * 3000 + "}" * 3000),
        call("{" + "a " * 30_000 + "}"),
        call(READ + " " * 100_000),
        call(Query=WRITE),
        call(id="stored"),
        call(extensions={"persistedQuery": {"sha256Hash": "0"}}),
        call(variables="{}"),
        f'{{"query": "{WRITE}", "qu\\u0065ry": "{READ}"}}',
        f"[{call()}, {call(WRITE)}]",
        call() + call(WRITE),
        "[]",
        "[" * 100_000,
        "",
    ],
    ids=lambda body: body[:60],
)
def test_all_else_is_a_write(body):
    assert not is_query(body.encode())


def test_only_utf_8_is_read():
    assert not is_query(call().encode("utf-16"))


def test_no_text_before_a_mutation_line_hides_it():
    dice = random.Random(1)
    parts = ["{", "}", "(", ")", "a", ":", "$", "@", "#", '"', "\\", "\\u", "...", "\n", READ]
    for _ in range(1000 * EFFORT):
        text = " ".join(dice.choices(parts, k=dice.randrange(8)))
        assert not is_query_document(f"{text}\n{WRITE}")
