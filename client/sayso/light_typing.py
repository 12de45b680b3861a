"""Stands in for `typing`, which takes a fifth as long to import as Python takes to start.

A type checker sees the real names. This is for the code that every hook call or command loads.
"""

__all__ = ["TYPE_CHECKING", "Any", "NamedTuple", "NoReturn"]

TYPE_CHECKING = False

if TYPE_CHECKING:
    from typing import Any, NamedTuple, NoReturn
else:
    from collections import namedtuple

    class _MakesNamedTuples(type):
        def __new__(cls, name, _bases, body):
            fields = type(name, (), body).__annotations__
            defaults = [body.pop(field) for field in fields if field in body]
            base = namedtuple(name, fields, defaults=defaults)
            return type(name, (base,), body | {"__slots__": ()})

    Any = NoReturn = object
    NamedTuple = type.__new__(_MakesNamedTuples, "NamedTuple", (), {})
