"""Verbs that edit the config at the same time lose nothing, and each hears the truth."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sayso_adapters.config_file import editing, load
from sayso_config.editing import table
from tests.support.homes import refused
from tests.support.process import PEOPLE, Process, Saysod, eventually


def at_once(gate, commands):
    started = [Process([gate.bin / "saysod", *words], env=gate.env) for words in commands]
    return [each.finish() for each in started]


def test_every_edit_is_kept(tmp_path):
    config = tmp_path / "sayso.toml"
    config.write_text(PEOPLE)

    def add(number):
        with editing(config) as document:
            table(document, "roles")[f"role{number}"] = []

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, range(16)))
    assert len(load(config).roles) == 17


@pytest.mark.real
def test_rules_added_at_once_are_all_in_force_and_each_is_there_once(tmp_path):
    for name in "abcd":
        rules = [f'[[policies]]\naction = "{each}"\nthen = "deny"\n' for each in (name, "shared")]
        (tmp_path / name).write_text("".join(rules))
    with Saysod(tmp_path / "home") as gate:
        adds = [["policy", "add", tmp_path / name, "--yes"] for name in "abcd"]
        assert [done.returncode for done in at_once(gate, [*adds, ["reload"]])] == [0] * 5
        assert {gate.ask(name)["status"] for name in "abcd"} == {"denied"}
        assert len(load(gate.home / "sayso.toml").policies) == 5


@pytest.mark.real
def test_of_agents_added_at_once_to_a_new_home_each_name_has_one_winner(tmp_path):
    gate = Saysod(tmp_path / "home")
    done = at_once(gate, [["agent", "add", name] for name in "aabc"])
    assert sorted(each.returncode for each in done) == [0, 0, 0, 1]
    assert set(load(gate.home / "sayso.toml").principals) >= set("abc")


@pytest.mark.real
def test_a_reload_during_the_start_is_answered_and_not_from_an_old_report(tmp_path):
    gate = Saysod(tmp_path / "home")
    report = {"began": time.time() + 3600, "ok": True, "message": "Reloaded."}
    with Process([gate.bin / "saysod", "serve"], env=gate.env):
        eventually((gate.home / "sayso.db").exists)
        (gate.home / "reload.json").write_text(json.dumps(report))
        gate.configure("[limtis]")
        assert "`limits`" in refused(gate.home, "reload")
