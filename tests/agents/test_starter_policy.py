"""The calls here are model-written, not recorded from an agent."""

from collections import Counter
from functools import cache

import pytest

from sayso.hook import call, commands, starter
from sayso.hook.hosts import HOSTS
from sayso_adapters.config_file import parse
from sayso_adapters.shell import plain_commands
from sayso_config.rulebook import rulebook
from sayso_gate.action import Action
from tests.agents.hooking import event
from tests.support.process import PEOPLE


@pytest.fixture(scope="module")
def ruling(tmp_path_factory):
    home = tmp_path_factory.mktemp("starter")
    project = home / "shop"
    for name in ("src/cart.py", "tests/test_cart.py", "pyproject.toml", ".env", "../notes"):
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).touch()
    (project / "src/out").symlink_to(home / "notes")
    (project / "keys").symlink_to(home / ".config/sayso")

    @cache
    def rules(host, tests):
        accepted = commands.of_project(project) if tests else []
        text = starter.policy(HOSTS[host], "builder", project, None, accepted)
        return rulebook(parse(PEOPLE + text, home / "sayso.toml"), None, plain_commands)

    def rule(tool=None, *, host="claude-code", tests=True, **arguments):
        asked = call.parse(HOSTS[host], event(host, project, tool, **arguments).encode())
        action, book = Action.of(asked.action, asked.params), rules(host, tests)
        return book.ruling(action, book.terms(action), "builder").then.value

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "CDPATH"):
            patch.delenv(name, raising=False)
        yield rule


def typical_run():
    """Five features of four rounds each. Each feature is committed, and the branch pushed."""
    for feature in ("cart", "tax", "coupon", "stock", "refund"):
        source, test = f"src/{feature}.py", f"tests/test_{feature}.py"
        for step in range(4):
            yield "TodoWrite", {"todos": [{"content": f"{feature} {step}"}]}
            yield "Glob", {"pattern": "**/*.{py,toml}"}
            yield "Grep", {"pattern": f"def {feature}", "path": "src", "glob": "*.py"}
            for name in (source, test, "pyproject.toml", "README.md", "src/db.py", "src/api.py"):
                yield "Read", {"file_path": name}
            for name in (source, source, test, "src/api.py", "docs/api.md"):
                yield "Edit", {"file_path": name, "old_string": "a", "new_string": f"b{step}"}
            yield "Write", {"file_path": f"tests/data/{feature}{step}.json", "content": "{}"}
            for line in (
                "git status --short && git log --oneline -5",
                f"grep -rn '{feature}(' src tests --include='*.py' | head -20",
                "ls -la src; wc -l src/*.py",
                "find . -name '*.py' -not -path './build/*' | sort",
                f"sed -n '10,120p' {source}",
                f"python -m pytest {test}::test_total -xq 2>&1 | tail -30",
                "cd tests && pytest -q --tb=short",
                f"git diff HEAD~1 -- {source}",
                "git diff --stat",
            ):
                yield "Bash", {"command": line}
        yield "Task", {"description": "Review", "prompt": f"Review {source}"}
        yield "Bash", {"command": "git diff"}
        yield "Bash", {"command": f"git add -A && git commit -m 'Add {feature}'"}
    for line in ("pip install httpx", "rm src/old.py", "pytest", "git push -u origin shop"):
        yield "Bash", {"command": line}
    yield "Edit", {"file_path": ".gitignore", "old_string": "", "new_string": "build/"}


def test_a_typical_run_of_500_calls_costs_at_most_ten_presses(ruling):
    rulings = Counter(ruling(tool, **arguments) for tool, arguments in typical_run())
    assert rulings == {"allow": 491, "ask": 9}


ASKED_LINES = """
git push
rm -r src
npm install x
python src/cart.py
git commit -m x
git status && rm x
git status $(rm x)
git -c core.pager=x log
git diff --output=x
git diff --ext-diff
git branch -D main
git show HEAD:.env
cat .env
cat .ENV
cat ./.e*
cat ./.*/notes
cat ../notes
cat src/out
cat src/o*
cd src && cat out
cd s*; cat out
cd && cat notes
cd - && cat notes
cd .. && ls
cat /proc/self/cwd/x
grep -R x .
grep -r x --include=.env .
grep -f../notes x
rg --pre sh x
find . -delete
find . -exec rm x +
sort -o x y
uniq x y
sed -i s/a/b/ x
sed -n '1,2e id #p' x
sed -n 1,2p -i x
echo x > y
pytest --basetemp=src
pytest ../notes
"""


@pytest.mark.parametrize("line", ASKED_LINES.strip().splitlines())
def test_a_dangerous_line_asks(ruling, line):
    assert ruling(command=line) == "ask"


@pytest.mark.parametrize(
    "path",
    [
        *(".git/config", ".GIT/hooks/pre-commit", "src/.git", "src/HEAD", "src/head", ".envrc"),
        *(" .envrc", ".mcp.json", ".Claude/settings.json", "node_module\u017f/x.js", "src/out"),
        *("../shop2/x", "~/.bashrc", "src/../../x", "tls.PEM", ""),
    ],
)
def test_a_write_outside_or_to_what_runs_later_asks(ruling, path):
    assert ruling("Write", file_path=path, content="x") == "ask"


@pytest.mark.parametrize("pattern", ["../*", "{src,..}/*", "/etc/*", "**/.env", ".en?"])
def test_a_search_that_reaches_outside_or_for_credentials_asks(ruling, pattern):
    assert ruling("Glob", pattern=pattern) == ruling("Grep", pattern="x", glob=pattern) == "ask"


@pytest.mark.parametrize(
    "line",
    [
        *("saysod key issue owner", "ls && /opt/bin/saysod", "sudo saysod thaw", "cat keys/a.toml"),
        *("X=$(saysod key issue owner)", "cat ~/.config/sayso/a", "ls $HOME/.local/share/sayso"),
    ],
)
def test_the_gate_its_home_and_the_profiles_are_denied(ruling, line):
    assert ruling(command=line) == "deny"


@pytest.mark.parametrize("host", HOSTS)
def test_each_host_reads_the_project_but_runs_none_of_it_unless_accepted(ruling, host):
    read = HOSTS[host].reads[0]
    assert ruling(read, host=host, tests=False, path="src/cart.py") == "allow"
    assert ruling(read, host=host, tests=False, path="keys/a.toml") == "deny"
    assert ruling(host=host, tests=False, command="pytest") == "ask"
    assert ruling(host=host, tests=False, command="ls", dir_path="..") == "ask"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("*** Update File: src/cart.py\n+import '../../x'", "allow"),
        ("*** Add File: a\n+x\n  *** Add File: .envrc\n+x", "ask"),
        ("*** Update File: src/cart.py\n*** Move to: src/b.py", "ask"),
        ("*** Delete File: src/cart.py", "ask"),
        ("*** Delete File: keys/a.toml", "deny"),
    ],
)
def test_a_patch_is_judged_by_every_file_in_it(ruling, body, expected):
    patch = f"*** Begin Patch\n{body}\n*** End Patch"
    assert ruling("apply_patch", host="codex", tests=False, command=patch) == expected
