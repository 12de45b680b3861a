"""The packages collide with nobody, and a provider is one folder."""

import ast
from pathlib import Path

from sayso_adapters.registry import PROVIDERS
from tests.support.process import BIN, Process, clean_env

ROOT = Path(__file__).parents[2]


def test_a_projects_own_modules_are_neither_run_nor_shadowed(tmp_path):
    names = ("config", "bot", "gate", "adapters")
    for name in names:
        (tmp_path / f"{name}.py").write_text("raise SystemExit('this was run')")
    env = clean_env(PYTHONPATH=".", SAYSO_HOME=tmp_path / "home")
    for verb in ("init", "doctor"):
        done = Process([BIN / "saysod", verb], cwd=tmp_path, env=env).finish()
        assert done.returncode == 0, done.stderr
    find = f"import importlib.util as u; print([n for n in {names} if u.find_spec(n)])"
    assert Process([BIN / "python", "-I", "-c", find]).finish().stdout == "[]\n"


def test_only_the_registry_imports_a_provider():
    importers = set()
    for path in ROOT.glob("[a-z]*/sayso_*/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("sayso_adapters"):
                used = {f"{node.module}.{name.name}".split(".")[1] for name in node.names}
                own = path.relative_to(ROOT).parts[2]
                importers |= {(own, provider) for provider in used & set(PROVIDERS) - {own}}
    # An HTTP target can carry a mail, as Gmail's API wants it.
    assert importers == {("registry.py", name) for name in PROVIDERS} | {("http", "mail")}
