"""Reads what it can from a broken config: enough to stop a gate, and never enough to serve one."""

import re
import tomllib
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError

from sayso_config.schema import Config, PrincipalConfig, Server

_STORE_URL = re.compile(r"""^[^#\n]*?\b((?:sqlite:|postgres(?:ql)?://)[^"'\n]+)""", re.MULTILINE)


def salvage(text: str) -> Config:
    """The server's address, the store's URL, the roles, and each principal's kind and roles."""
    found = _readable_tables(text)
    roles = {
        name: held for name, held in _table(found, "roles").items() if _fits(roles={name: held})
    }
    principals = {}
    for name, entry in _table(found, "principals").items():
        kind, listed = (_as_table(entry).get(key) for key in ("kind", "roles"))
        known = [role for role in roles if isinstance(listed, list) and role in listed]
        if _fits(principals={name: {"kind": kind, "roles": known}}):
            principals[name] = PrincipalConfig.model_validate({"kind": kind, "roles": known})
    server = {k: v for k, v in _table(found, "server").items() if k in Server.model_fields}
    urls = [*_table(found, "store").values(), *_STORE_URL.findall(text)]
    config = Config.model_validate(
        {
            "server": server if _fits(server=server) else {},
            "store": next(({"url": url} for url in urls if _fits(store={"url": url})), {}),
            "roles": roles,
        }
    )
    return config.model_copy(update={"principals": principals})


def _fits(**tables: object) -> bool:
    try:
        Config.model_validate(tables)
    except ValidationError:
        return False
    return True


def _table(found: dict[str, Any], name: str) -> dict[str, Any]:
    """The table of that name, which may be the very word that is mistyped."""
    nearest = get_close_matches(name, found, 1, cutoff=0.8)
    return _as_table(found[nearest[0]]) if nearest else {}


def _as_table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _readable_tables(text: str) -> dict[str, Any]:
    """Each table that parses alone, and of the others each line that does."""
    found: dict[str, Any] = {}
    for table in re.split(r"^(?=[ \t]*\[)", text, flags=re.MULTILINE):
        header, *lines = table.split("\n")
        if name := re.match(r"[ \t]*\[+([^\]#\r]*)", header):
            header = f"[{name[1]}]"
        for piece in (*(f"{header}\n{line}\n" for line in lines), table):
            with suppress(ValueError, RecursionError):
                _merge(found, tomllib.loads(piece))
    return found


def _merge(into: dict[str, Any], more: dict[str, Any]) -> None:
    for key, value in more.items():
        if isinstance(value, dict) and isinstance(into.get(key), dict):
            _merge(into[key], value)
        else:
            into[key] = value
