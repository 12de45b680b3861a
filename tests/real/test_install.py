"""Installs as a user makes them: into an empty virtualenv, away from the checkout."""

import subprocess
import zipfile

import pytest

from tests.real.main_job import run_main_job
from tests.support.installing import ROOT, install, pip, wheel
from tests.support.process import Saysod

pytestmark = pytest.mark.real


def git_url(_folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_install_outside_the_checkout_runs_the_main_job(tmp_path, source):
    with Saysod(tmp_path / "home", bin=install(tmp_path, source(tmp_path))) as gate:
        assert run_main_job(gate, tmp_path) == "shipped\n"


def test_the_client_installs_alone_with_no_dependency(tmp_path):
    client = install(tmp_path, ROOT / "client")
    listed = pip("--python", client / "python", "list", "--format=freeze").split()
    assert [line.split("==")[0] for line in listed] == ["sayso-client"]
    with Saysod(tmp_path / "home") as gate:
        assert run_main_job(gate, tmp_path, command=[client / "sayso"]) == "shipped\n"


def test_the_wheel_takes_only_its_own_names_and_holds_every_file_of_its_packages(tmp_path):
    with zipfile.ZipFile(wheel(tmp_path)) as built:
        names = set(built.namelist())
    assert [name for name in names if not name.startswith("sayso")] == []
    listed = subprocess.check_output(["git", "ls-files", ":(glob)*/sayso*/**"], cwd=ROOT, text=True)
    sources = {path.split("/", 1)[1] for path in listed.split()}
    assert {"html", "css", "js", "sql", "toml"} <= {path.split(".")[-1] for path in sources}
    assert sources <= names
