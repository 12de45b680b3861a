import shutil
import sqlite3
from contextlib import closing

import pytest

from sayso_adapters.store.engine import MIGRATIONS, StoreError
from sayso_adapters.store.sqlite import Sqlite


def sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


async def test_every_commit_is_synced_to_a_write_ahead_log(world):
    async with world.service.store.engine.transaction() as writer:
        assert await writer.fetch("PRAGMA journal_mode") == [("wal",)]
        assert await writer.fetch("PRAGMA synchronous") == [(2,)]


async def test_a_locked_store_fails_closed_and_recovers(world, monkeypatch):
    monkeypatch.setattr("sayso_adapters.store.sqlite.LOCK_WAIT", 0.01)
    request = await world.builder.ask()
    with closing(sqlite3.connect(world.home.path / "sayso.db")) as intruder:
        intruder.execute("BEGIN IMMEDIATE")
        assert (await world.owner.approve(request)).refusal == (503, "store_unavailable")
        assert (await world.owner.call("GET", "/healthz")).status == 503
    assert (await world.owner.call("GET", "/healthz")).status == 200
    assert (await world.builder.get(request))["status"] == "pending"


async def test_a_store_from_a_newer_version_is_refused(world):
    await world.stop()
    sql(world.home.path / "sayso.db", "INSERT INTO migrations VALUES (999)")
    with pytest.raises(StoreError, match="newer sayso"):
        await world.restart()


@pytest.fixture
async def next_version(world, tmp_path):
    await world.builder.ask()
    await world.stop()
    return shutil.copytree(MIGRATIONS, tmp_path / "migrations")


async def test_a_migration_backs_up_first(world, next_version):
    (next_version / "0900_more.sql").write_text("ALTER TABLE requests RENAME TO renamed;")
    await (await Sqlite.open(world.home.path / "sayso.db", next_version)).aclose()
    [backup] = world.home.path.glob("*.backup")
    assert sql(backup, "SELECT COUNT(*) FROM requests") == [(1,)]
    assert sql(world.home.path / "sayso.db", "SELECT COUNT(*) FROM renamed") == [(1,)]
    assert backup.stat().st_mode & 0o077 == 0


async def test_a_migration_that_fails_changes_nothing(world, next_version):
    (next_version / "0900_more.sql").write_text("DELETE FROM requests; NONSENSE;")
    with pytest.raises(StoreError, match="NONSENSE"):
        await Sqlite.open(world.home.path / "sayso.db", next_version)
    await world.restart()
    assert len((await world.builder.call("GET", "/v1/requests"))["items"]) == 1
