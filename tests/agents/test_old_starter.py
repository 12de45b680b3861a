"""Installing again. The file beside this is what release 0.1.0 generated for the project /shop."""

import tomllib
from pathlib import Path

import pytest

from sayso_bot.home.folder import Home
from tests.support.policies import judge, rule
from tests.support.process import PEOPLE
from tests.support.saysod import saysod

OLD = Path(__file__).with_name("starter_rules_of_0.1.0.toml").read_text()
# The second is a copy of a generated rule, for another command.
MINE = "# Never.\n" + rule("deny", "tool.Write") + "# Mine too.\n"
MINE += "[[policies]]" + OLD.split("[[policies]]")[-1].replace('"pytest *"', '"tox *"')


def project(folder="/shop", more=""):
    return f'[[projects]]\nagent = "builder"\nfolder = "{folder}"\n{more}'


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path / "home")
    home.create()
    home.config_file.write_text(PEOPLE)
    return home


def add(home, text):
    done = saysod(home.path, "policy", "add", "-", "--yes", stdin=text)
    assert done.exit_code == 0, done.output
    return tomllib.loads(home.config_file.read_text())


@pytest.mark.parametrize(("then", "outcome"), [("deny", "deny"), ("ask", "ask")])
def test_old_starter_rules_keep_working_but_lose_to_the_operators(then, outcome):
    def bash(line):
        return "tool.Bash", {"input": {"command": line}, "paths": ["/shop"]}

    write = "tool.Write", {"paths": ["/shop/a.py"]}
    assert judge(OLD)(*write) == "allow"
    ruling = judge(OLD + rule(then, "tool.Write") + rule(then, command="git log *"))
    assert ruling(*write) == ruling(*bash("git log -p")) == outcome
    assert (ruling(*bash("git status")), ruling(*bash("saysod thaw"))) == ("allow", "deny")


def test_a_project_replaces_its_old_rules_and_nothing_of_the_operators(home):
    add(home, OLD)
    home.config_file.write_text(f"{home.config_file.read_text()}\n{MINE}")
    assert "old starter rules, for builder in '/shop'" in saysod(home.path, "doctor").output
    count = len(add(home, project("/bank"))["policies"])
    assert count == len(tomllib.loads(OLD + MINE)["policies"])
    config = add(home, project())
    assert config["policies"] == tomllib.loads(MINE)["policies"]
    assert "/home/ana/.config/sayso" in config["projects"][1]["private"]
    assert MINE in home.config_file.read_text()
    assert "old starter" not in saysod(home.path, "check").output


def test_adding_a_project_again_replaces_it_and_keeps_its_comments(home):
    home.config_file.write_text(PEOPLE + project("/shop/", "# Trusted.\nallow_tests = true\n"))
    [entry] = add(home, project(more="allow_tests = false"))["projects"]
    assert (entry["allow_tests"], "# Trusted." in home.config_file.read_text()) == (False, True)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (project("~/shop"), "whole path"),
        (project(more='private = ["/"]'), "private"),
        (project(more='private = ["/srv/*.key"]'), "not a wildcard"),
        (project(more='private = ["/srv/keys "]'), "space at the end"),
        (project() * 2, "same agent and folder"),
        (project().replace("builder", "bilder"), "bilder"),
    ],
)
def test_a_bad_project_is_refused_with_its_cause(home, text, said):
    done = saysod(home.path, "policy", "add", "-", "--yes", stdin=text)
    assert done.exit_code and said in done.output
    assert home.config_file.read_text() == PEOPLE
