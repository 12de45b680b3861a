"""Reads sayso.toml, and says exactly what is wrong with a bad one."""

import grp
import os
import re
import stat
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from sayso_config import lint
from sayso_config.errors import ConfigError
from sayso_config.schema import Config

ADMIN_GROUP = "sayso-admin"

_FIXES = {
    "missing": "this key is required: add it",
    "string_type": "write this as text, in quotes",
    "int_type": "write this as a whole number, without quotes",
    "tuple_type": "write this as a list, in [brackets]",
    "model_type": "write this as a table",
    "dict_type": "write this as a table",
}


def read(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            _require_guarded(path, os.fstat(file.fileno()))
            _require_guarded(path.parent, path.parent.stat())
            return file.read()
    except FileNotFoundError:
        raise ConfigError(f"{path}: there is no such file; `saysod init` creates it") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: this is not UTF-8; save it with that encoding") from None
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None


def parse_as(schema: type[Config], text: str, path: Path) -> Config:
    try:
        config = schema.model_validate(tomllib.loads(text))
    except ValidationError as error:
        problems = [_explain(schema, details) for details in error.errors(include_input=False)]
    except (ValueError, RecursionError) as error:  # a huge number is no TOMLDecodeError
        raise ConfigError(f"{path}: this is not valid TOML: {error}{_odd(text, error)}") from None
    else:
        problems = lint.errors(config)
    if problems:
        raise ConfigError("\n".join(f"{path}: {problem}" for problem in problems))
    return config


def _odd(text: str, error: Exception) -> str:
    """A pasted no-break space or curly quote looks right in an editor."""
    if at := re.search(r"line (\d+), column (\d+)", str(error)):
        char = text.split("\n")[int(at[1]) - 1][int(at[2]) - 1 :][:1]
        if not char.isascii():
            return f"; retype the character there, U+{ord(char):04X}, in plain ASCII"
    return ""


def _require_guarded(path: Path, status: os.stat_result) -> None:
    """Whoever can write the config can approve anything."""
    admins = [group.gr_gid for group in grp.getgrall() if group.gr_name == ADMIN_GROUP]
    by_group = status.st_mode & stat.S_IWGRP and status.st_gid not in admins
    # In a sticky folder, others can add files but not replace this one.
    is_sticky = stat.S_ISDIR(status.st_mode) and status.st_mode & stat.S_ISVTX
    if (by_group or status.st_mode & stat.S_IWOTH) and not is_sticky:
        raise ConfigError(
            f"{path}: it is writable by others than its owner and the group {ADMIN_GROUP}; "
            f"run `chmod go-w {path}`"
        )


def _explain(schema: type[Config], error: ErrorDetails) -> str:
    location = [part for part in error["loc"] if part != "[key]"]
    if location[:1] == ["targets"]:
        del location[2:3]  # pydantic puts the target's type here
    fix = _FIXES.get(error["type"], error["msg"].removeprefix("Value error, "))
    if error["type"] == "union_tag_not_found":
        fix = f"add `type`: one of {', '.join(schema.target_types)}"
    if error["type"] == "extra_forbidden":
        fix = f"unknown key; {lint.nearest(str(location[-1]), _keys_at(schema, location[:-1]))}"
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location)
    return f"{key.lstrip('.')}: {fix}"


def _keys_at(annotation: object, location: Sequence[str | int]) -> Iterator[str]:
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        for inner in get_args(annotation):
            yield from _keys_at(inner, location)
    elif not location:
        yield from (
            field.alias or name
            for name, field in annotation.model_fields.items()
            if not field.exclude
        )
    elif field := annotation.model_fields.get(str(location[0])):
        yield from _keys_at(field.annotation, location[1:])
    else:  # a name or an index, not a field
        yield from _keys_at(annotation, location[1:])
