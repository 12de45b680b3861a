from base64 import b64encode

import pytest

from sayso_adapters.network.redaction import REDACTED, Redactor


def test_what_holds_no_secret_keeps_its_type():
    value = {"a": [None, True, 7, 1.5, "text"]}
    assert Redactor(["None", "True"])(value) == Redactor([])(value) == value
    assert Redactor(["1234"])([1234]) == [REDACTED]


def test_a_secret_that_starts_with_another_is_taken_out_whole():
    assert Redactor(["hush", "hush-more"])("hush-more") == REDACTED


@pytest.mark.parametrize(
    "echo", ['a\\"é😀', 'a\\"\\u00E9\\ud83d\\ude00', "a%22%C3%a9%25F0%9F%98%80"]
)
def test_each_character_is_recognised_however_it_is_escaped(echo):
    assert Redactor(['a"é😀'])(f"<{echo}>") == f"<{REDACTED}>"


@pytest.mark.parametrize(
    ("before", "left"), [(0, ("", "SEhIQ==")), (1, ("IW", "UhISE=")), (2, ("ISF", "ISEh"))]
)
def test_inside_base64_only_the_characters_shared_with_neighbours_are_left(before, left):
    text = b64encode(b"!" * before + b"correct-horse" + b"!!!").decode()
    assert Redactor(["correct-horse"])(text) == REDACTED.join(left)


def test_base64_of_under_four_characters_is_too_common_to_take_out():
    assert Redactor(["ab"])("YWI= YWI") == f"{REDACTED} YWI"
