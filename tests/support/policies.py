"""Policies as TOML, and the rulebook that they make."""

from pathlib import Path

import tomlkit

from sayso_adapters.config_file import parse
from sayso_bot.home.opening import rules_of
from sayso_gate.action import Action
from tests.support.world import BASE


def rule(then, action="tool.Bash", **fields):
    table = tomlkit.inline_table()
    table.update({"action": action, **fields, "then": then})
    return "[[policies]]\n" + "".join(f"{key} = {table.item(key).as_string()}\n" for key in table)


def judge(config):
    """Gives a function from an action and its params to what the policies say."""
    book = rules_of(parse(BASE + config, Path("sayso.toml")))

    def ruling(name, params):
        action = Action.of(name, params)
        return book.ruling(action, book.terms(action), "builder").then.value

    return ruling


def bash(line):
    return "tool.Bash", {"input": {"command": line}}


def cmd(*argv, **changes):
    """As `sayso run` binds it."""
    env = {"PATH": "/home/me/bin:/usr/bin", "HOME": "/home/me", **changes.pop("env", {})}
    params = {"argv": list(argv), "program": f"/usr/bin/{argv[0]}", "cwd": "/srv", "user": "me"}
    return "cmd", params | {"env": env, "files": []} | changes
