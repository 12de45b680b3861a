"""Conditions that cannot mean what they say."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import PurePath
from typing import Any, Literal, NamedTuple, get_args, get_origin

from sayso.hook.hosts import HOSTS
from sayso_config.schema import PolicyConfig
from sayso_gate.conditions import DETOUR, Condition, Found, has_dots
from sayso_gate.kinds import kind_named
from sayso_gate.kinds.tool_call import ToolCallKind

# The coding agents' own tools, by whether they take a shell line.
_SHELL_TOOLS = {f"tool.{name.lower()}" for host in HOSTS.values() for name in host.shells}
OTHER_TOOLS = {
    f"tool.{tool.lower()}"
    for host in HOSTS.values()
    for tool in (*host.reads, *host.searches, *host.edits, *host.bookkeeping)
}


class Mistake(NamedTuple):
    condition: Condition
    why: str
    fails_open: bool  # what it was meant for fails it, rather than being untestable


def mistakes(rule: PolicyConfig) -> Iterator[Mistake]:
    types = _param_types(rule.action or "*")
    for condition in sorted(rule.when, key=str):
        on_param = {each for each in rule.when if each.path == condition.path}
        if why := _wrong_type(condition.retyped, types):
            yield Mistake(condition, why, fails_open=False)
        elif any(_contradicts(each, on_param - {each}) for each in on_param):
            yield Mistake(condition, "no value passes all its tests", fails_open=True)
        else:
            yield from _wrong_values(condition, types.get(condition.path[0]))


def _param_types(action: str) -> Mapping[str, Any]:
    kind = kind_named(action)
    is_known = "*" in action or action.lower() in _SHELL_TOOLS | OTHER_TOOLS
    # A program other than a hook may ask for a `tool.NAME` of its own, with any params.
    return {} if isinstance(kind, ToolCallKind) and not is_known else kind.param_types


def _wrong_type(condition: Condition, types: Mapping[str, Any]) -> str | None:
    name, *inner = condition.path
    if name not in types:
        hint = f'; a tool\'s own arguments are tested as "input.{name}"' if "input" in types else ""
        return f"the only params are {', '.join(types)}{hint}" if types else None
    wanted = types[name]
    if wanted is dict or isinstance(wanted, Mapping) or get_origin(wanted) is dict:
        if not inner:
            return f'it is a table, so name a key, as in "{name}.KEY"'
        if wanted is dict:
            return None
        keys = wanted if isinstance(wanted, Mapping) else {inner[0]: get_args(wanted)[1]}
        if inner[0] not in keys:
            return f"the only keys of `{name}` are {', '.join(keys)}"
        return _wrong_type(replace(condition, path=tuple(inner)), keys)
    return _wrong_test(condition, wanted)


def _wrong_test(condition: Condition, wanted: Any) -> str | None:
    """For a param that is not a table."""
    name, *inner = condition.path
    is_list = get_origin(wanted) is list
    item = get_args(wanted)[0] if is_list else wanted
    if get_origin(item) is dict:
        return "it is a list of tables, which no test takes"
    if inner:
        return f"`{name}` is not a table"
    if is_list and not condition.of_list:
        return "it is a list, so put all_, any_ or none_ before the test"
    if condition.of_list and not is_list:
        return f"it is not a list, so remove {condition.of_list}_"
    if item == Literal[True]:
        is_for_true = any(value is True for value in condition.values)
        return None if is_for_true else "it is either true or left out, so test for true"
    return None if str in condition.types else "it is text, and the test is not for that"


def _wrong_values(condition: Condition, param_type: object) -> Iterator[Mistake]:
    is_whole_path = param_type in (PurePath, list[PurePath])
    is_glob, is_like = condition.test in ("glob", "like"), condition.test == "like"
    for value in condition.retyped.values:
        if not isinstance(value, str):
            if isinstance(value, float) and math.isnan(value):
                yield Mistake(condition, "nan is not a number", fails_open=True)
        elif is_whole_path and not value.startswith(tuple("/*?[" if is_glob else "/")):
            why = f"it holds whole paths, so `{value}` must start with /"
            yield Mistake(condition, why, fails_open=True)
        elif is_glob and has_dots(value):
            yield Mistake(condition, "text with `..` is never tested", fails_open=False)
        elif is_glob and (DETOUR.search(value) or (is_like and value[1:].endswith("/"))):
            why = f"write `{value}` with no `./` or `//`" + (", and no last `/`" if is_like else "")
            yield Mistake(condition, why, fails_open=is_like)


def _contradicts(condition: Condition, others: set[Condition]) -> bool:
    """Whether the other tests on the same param leave this one nothing."""
    if any(bool(other.of_list) != bool(condition.of_list) for other in others):
        return True
    if condition.of_list:
        opposite = Condition(condition.path, condition.test, condition.values, "none")
        return condition.of_list == "any" and opposite in others
    if any(not condition.types & other.types for other in others):
        return True
    if condition.test == "at_least":
        others = {other for other in others if other.test == "at_most"}
    elif condition.test != "one_of":
        return False
    # If any value passes them all, then so does a listed one, or the lower bound.
    found = [Found(value, retype=False) for value in condition.values]
    return not any(all(other.holds(each) for other in others) for each in found)
