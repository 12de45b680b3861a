import hashlib
import os
import sys
from pathlib import Path

import pytest

from sayso.binding import bind, changes
from sayso.errors import Invalid


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("job").write_text("echo hi\n")
    Path("key").write_text("private\n")
    Path("node").write_bytes(b"\0")
    Path("node").chmod(0o755)


def shown(*argv):
    return [Path(file["path"]).name for file in bind(argv).params["files"] if "text" in file]


def test_each_named_file_is_bound_once_by_its_real_path():
    Path("alias").symlink_to("job")
    os.mkfifo("pipe")
    files = bind(["cat", "alias", "job", "--file=key", "pipe", ".", "", "x" * 5000]).params["files"]
    assert [file["path"] for file in files[1:]] == [str(Path.cwd() / n) for n in ("job", "key")]
    assert (files[1]["sha256"], files[1]["size"]) == (hashlib.sha256(b"echo hi\n").hexdigest(), 8)


@pytest.mark.parametrize(
    ("argv", "names"),
    [
        (["sh", "-e", "job", "key"], ["job"]),
        ([sys.executable, "job", "key"], ["job"]),
        (["cat", "key"], []),
        (["sh", "-ec", 'cat "$0"', "key"], []),
        ([sys.executable, "-m", "json.tool", "key"], []),
        (["./node", "--env-file=key", "job"], ["job"]),
        (["./node", "--env-file", "key", "job"], []),
    ],
)
def test_scripts_are_shown_and_data_files_are_not(argv, names):
    assert shown(*argv) == names


@pytest.mark.parametrize(
    ("content", "is_shown"),
    [(b"#" * 4096, True), (b"#" * 4097, False), (b"a\0", False), (b"\xff", False)],
    ids=["at the limit", "past the limit", "NUL", "not UTF-8"],
)
def test_only_short_text_is_shown(content, is_shown):
    Path("job").write_bytes(content)
    assert bool(shown("sh", "job")) == is_shown


@pytest.mark.parametrize("name", [".env", "prod.ENV", "id_rsa", ".aws/config"])
def test_a_credential_files_text_stays_here_even_with_the_execute_bit(name):
    Path(".aws").mkdir()
    Path(name).write_text("DB_PASS=hunter2\n")
    Path(name).chmod(0o755)
    assert shown("wc", "-c", name) == []


def test_a_credential_file_is_not_taken_for_an_interpreters_script():
    Path(".env").write_text("DB_PASS=hunter2\n")
    assert shown(sys.executable, "missing.py", ".env") == shown("sh", "/dev/stdin", "key") == []


def test_a_script_that_could_not_start_is_refused_before_anyone_is_asked():
    Path("job").chmod(0o755)
    with pytest.raises(Invalid, match="no #! line"):
        bind(["./job"])


def test_a_file_that_appears_or_goes_is_a_change():
    argv = ["cat", "job", "later"]
    before = bind(argv).params
    Path("job").rename("later")
    gone, new = changes(before, bind(argv).params)
    assert "job is gone" in gone
    assert "later is new" in new
