"""Importing is most of the time that a command or a hook call takes."""

import json

import pytest

from sayso.hook import starter
from tests.support.process import PEOPLE, Saysod

FREE = """
[[policies]]
action = "note"
then = "allow"
[[policies]]
action = "cmd"
command = "true"
then = "allow"
"""
SLOW = {
    *("argparse", "asyncio", "click", "dataclasses", "datetime", "hashlib", "http", "inspect"),
    *("pathlib", "shutil", "socket", "ssl", "subprocess", "tempfile", "threading", "tomllib"),
    *("typing", "urllib"),
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return tmp_path_factory.mktemp("project")


@pytest.fixture(scope="module")
def gate(tmp_path_factory, project):
    config = PEOPLE + FREE + starter.policy("builder", project, None, allow_tests=False)
    with Saysod(tmp_path_factory.mktemp("imports") / "home", config) as service:
        yield service


@pytest.mark.parametrize(
    ("line", "needed"),
    [
        ("hook claude-code", set()),
        ("ask note --reason r", set()),
        ("pending", set()),
        ("run --reason r true", {"hashlib"}),
    ],
)
def test_an_allowed_call_loads_only_the_slow_modules_that_it_needs(gate, project, line, needed):
    call = {"tool_name": "Bash", "tool_input": {"command": "ls ."}, "cwd": str(project)}
    stdin = json.dumps(call | {"hook_event_name": "PreToolUse"}) if "hook" in line else ""
    env = {"PYTHONPROFILEIMPORTTIME": "1", "XDG_CONFIG_HOME": gate.home.parent}
    done = gate.sayso(*line.split(), stdin=stdin, env=env)
    assert done.returncode == 0 and "deny" not in done.stdout
    loaded = {each.rpartition("|")[2].strip() for each in done.stderr.splitlines()}
    assert "sayso.wire" in loaded
    assert loaded & SLOW <= needed
