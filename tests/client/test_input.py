import json
import sys

import pytest

from sayso import profile
from sayso.cli.app import dispatch, sayso
from sayso.errors import Invalid
from tests.support.process import Process

ASK = ["ask", "x", "--reason", "test"]
RUN = ["run", "--reason", "test"]


@pytest.mark.parametrize(
    ("args", "env", "cause"),
    [
        ([*ASK, "--params", '{"a": {"b": 1, "b": 2}}'], {}, "'b' appears twice"),
        ([*ASK, "--params", '{"a": NaN}'], {}, "NaN is not a finite number"),
        ([*ASK, "--params", '{"a": 1e999}'], {}, "not a finite number"),
        ([*ASK, "--params", "[" * 100_000], {}, "nested too deeply"),
        ([*ASK, "--params", "[]"], {}, "a JSON object"),
        ([*ASK, "--params", "@missing.json"], {}, "cannot read 'missing.json'"),
        ([*ASK, "--ttl", "soon"], {}, "such as 90s"),
        (["show", "01a2"], {}, "whole id"),
        (ASK, {"SAYSO_PROFILE": "~no-such-user/a"}, "cannot be read"),
        (["ask", "x"], {}, "--reason"),
        (["ask", "x", "--reas", "test"], {}, "Did you mean '--reason'"),
        ([*ASK, "--risk", "none"], {}, "not one of 'trivial'"),
        ([*ASK, "y"], {}, "extra argument (y)"),
        (["history", "--limit", "0"], {}, "from 1 up"),
        (["hook", "nobody"], {}, "No such command"),
        (ASK, {"SAYSO_KEY": ""}, "saysod key issue"),
        (ASK, {"SAYSO_KEY": "a\nb"}, "Copy it again"),
        (ASK, {"SAYSO_URL": "127.0.0.1:1"}, "must look like"),
        (ASK, {"SAYSO_URL": "http://me@127.0.0.1:1"}, "must look like"),
        (ASK, {"SAYSO_URL": "http://127.0.0.1:65536"}, "must look like"),
        (ASK, {"SAYSO_URL": "http://127.0.0.1:1/?a"}, "must look like"),
        (ASK, {"SAYSO_URL": "http://me:pw@127.0.0.1:1"}, "must look like"),
        (ASK, {"SAYSO_URL": "https://127.0.0.1:1", "SAYSO_CA": "missing.pem"}, "missing.pem"),
        (ASK, {"SAYSO_PROFILE": "./missing.toml"}, "missing.toml cannot be read"),
        ([*RUN, "--as", "root", "--", "true"], {}, "elevation helper"),
        ([*RUN, "--", "no-such-program"], {}, "not an executable file"),
        ([*RUN, "--env", "SAYSO_KEY", "--", "true"], {}, "never passed"),
        ([*RUN, "--env", "NEVER_SET", "--", "true"], {}, "NEVER_SET is not set"),
    ],
)
def test_bad_input_is_a_usage_error_before_any_call(stub, monkeypatch, capsys, args, env, cause):
    monkeypatch.delenv("SAYSO_PROFILE", raising=False)
    for name, value in ({"SAYSO_URL": stub.url, "SAYSO_KEY": "key"} | env).items():
        monkeypatch.setenv(name, value)
    assert dispatch(["--json", *args]) == 2
    assert cause in json.loads(capsys.readouterr().out)["detail"]
    assert stub.calls == []


@pytest.mark.parametrize(
    ("args", "reason", "argv"),
    [
        (["--reason", "--json", "true", "--help"], "--json", ["true", "--help"]),
        (["--reason=-h", "--", "true", "--", "--again"], "-h", ["true", "--", "--again"]),
        (["--reason", "--", "--", "true"], "--", ["true"]),
    ],
)
def test_a_value_or_a_commands_word_is_never_taken_for_an_option(args, reason, argv):
    run = sayso.verb("run")
    values = run.values(*run.split(args))
    assert (values["reason"], list(values["argv"]), values["again"]) == (reason, argv, False)


@pytest.mark.parametrize("verb", ["", *sayso.verbs, "hook install", "hook check", "mcp proxy"])
def test_each_verb_has_help(capsys, verb):
    assert dispatch([*verb.split(), "-h"]) == 0
    assert capsys.readouterr().out.startswith(" ".join(["Usage: sayso", *verb.split(), "[OPT"]))


@pytest.mark.parametrize(
    ("text", "mode", "cause"),
    [
        ('key = "hunter2"', 0o640, "chmod 600"),
        ('token = "hunter2"', 0o600, "unknown setting `token`"),
        ("key = 7", 0o600, "quoted string"),
        ("key = hunter2", 0o600, "not valid TOML"),
    ],
)
def test_a_bad_profile_is_refused_without_showing_its_key(tmp_path, text, mode, cause):
    path = tmp_path / "profile.toml"
    path.write_text(text)
    path.chmod(mode)
    with pytest.raises(Invalid, match=cause) as caught:
        profile.load(str(path))
    assert "hunter2" not in caught.value.detail


def test_the_library_loads_no_slow_module():
    code = "import sys, sayso.__main__, sayso.client, sayso.profile; print(*sys.modules)"
    loaded = set(Process([sys.executable, "-c", code]).finish().stdout.split())
    assert "sayso.transport" in loaded
    assert not loaded & {"click", "asyncio", "dataclasses", "inspect", "tomllib"}
