"""A policy's `when` table: `PATH = VALUE`, or `PATH = { TEST = VALUE }`."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, get_args

from pydantic import PlainValidator

from sayso_gate.conditions import Condition, Test

_TAKES: dict[str, tuple[type, ...]] = {
    "one_of": (str, int, float, bool),
    "at_least": (int, float),
    "at_most": (int, float),
    "glob": (str,),
    "under": (str,),
    "like": (str,),
}
_TEST = re.compile(r"(?:(all|any|none)_)?(.*)")


def _conditions(table: object) -> frozenset[Condition]:
    if not isinstance(table, dict):
        raise ValueError('write a table, such as { branch = "main", amount = { at_most = 50 } }')
    return frozenset(c for path, tests in table.items() for c in _on(path, tests))


def _on(path: str, tests: Any) -> Iterator[Condition]:
    if not (isinstance(tests, dict) and tests):
        tests = {"one_of": tests}
    for key, given in tests.items():
        of_list, test = _TEST.findall(key)[0]
        if test not in _TAKES:
            raise ValueError(
                f"{path}: `{test}` is none of {', '.join(get_args(Test))}; "
                f'put a nested path in quotes, as "{path}.{test}"'
            )
        values = tuple(given) if isinstance(given, list) else (given,)
        if not values or any(type(value) not in _TAKES[test] for value in values):
            kinds = ", ".join(kind.__name__ for kind in _TAKES[test])
            raise ValueError(f"{path}: `{test}` takes one or more values of type {kinds}")
        yield Condition(tuple(path.split(".")), test, values, of_list or None)


When = Annotated[frozenset[Condition], PlainValidator(_conditions)]
