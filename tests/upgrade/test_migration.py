"""An older store is converted once and whole, and its copy is sound, whatever gets in the way."""

import resource
import signal
import sqlite3
import sys
from contextlib import closing

import pytest

from sayso_adapters.store.engine import MIGRATIONS
from tests.support.process import Process
from tests.upgrade.conftest import RELEASES
from tests.upgrade.folders import unpack

# Opens a store. Before the first statement with the given words, it says so and awaits a line.
OPEN = """
import asyncio, pathlib, signal, sqlite3, sys
from sayso_adapters.store import sqlite

path, *stops = sys.argv[1:]
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
sqlite.LOCK_WAIT = 0.001
real_connect = sqlite3.connect

def trace(statement):
    if stops and stops[0] in statement:
        print(stops.pop(), flush=True)
        input()

def connect(*args, **options):
    connection = real_connect(*args, **options)
    connection.set_trace_callback(trace)
    return connection

async def main():
    await (await sqlite.Sqlite.open(pathlib.Path(path))).aclose()

sqlite3.connect = connect
asyncio.run(main())
"""


def dump(path):
    with closing(sqlite3.connect(path)) as store:
        return list(store.iterdump())


class OldStore:
    def __init__(self, home):
        self.path, self.backup = home / "sayso.db", home / "sayso.db.format-1.backup"
        self.before = dump(self.path)

    def open(self, *stop, **options):
        process = Process([sys.executable, "-B", "-c", OPEN, self.path, *stop], **options)
        if stop:
            assert process.stdout.readline(), process.stderr.read()
        return process

    def assert_converted_by(self, *processes):
        for done in [process.finish("\n") for process in processes]:
            assert done.returncode == 0, done.stderr
        assert dump(self.backup) == self.before
        versions = [line for line in dump(self.path) if line.startswith('INSERT INTO "migrations"')]
        assert len(versions) == len(list(MIGRATIONS.glob("*.sql")))
        assert list(self.path.parent.glob("sayso.db.format-*")) == [self.backup]


@pytest.fixture
def store(tmp_path):
    return OldStore(unpack(RELEASES[0] / "home", tmp_path / "home"))


def test_a_process_that_was_overtaken_converts_nothing_again(store):
    with store.open("BEGIN IMMEDIATE") as slow:
        store.assert_converted_by(store.open(), slow)


def test_a_process_waits_for_one_that_is_converting(store):
    with store.open("ALTER TABLE") as first, store.open("BEGIN IMMEDIATE") as second:
        print(file=second.stdin, flush=True)
        store.assert_converted_by(first, second)


@pytest.mark.parametrize("moment", ["UPDATE requests", "COMMIT"])
def test_kill_9_in_a_migration_leaves_the_store_as_it_was(store, moment):
    with store.open(moment) as process:
        process.kill()
    assert dump(store.path) == dump(store.backup) == store.before
    store.assert_converted_by(store.open())


def test_a_copy_that_a_crash_cut_short_is_not_taken_for_a_backup(store):
    def die_half_way():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (store.path.stat().st_size // 2,) * 2)

    assert store.open(preexec_fn=die_half_way).finish().returncode == -signal.SIGXFSZ
    assert not store.backup.exists()
    store.assert_converted_by(store.open())


def test_a_new_store_waits_for_whoever_is_creating_it(tmp_path):
    with closing(sqlite3.connect(tmp_path / "sayso.db")) as creator:
        creator.execute("BEGIN IMMEDIATE")
        with Process([sys.executable, "-c", OPEN, tmp_path / "sayso.db", "BEGIN"]) as second:
            assert second.stdout.readline(), second.stderr.read()
            creator.commit()
            assert second.finish("\n").returncode == 0
