import pytest

from sayso_adapters.store.engine import StoreError
from tests.faults.staging import sending_world, sql, until
from tests.support.saysod import saysod_beside

UNAVAILABLE = 503, "store_unavailable"


@pytest.fixture
def store_url():
    """These damage a SQLite file."""


@pytest.fixture
def file(blank):
    return blank.home.path / "sayso.db"


def overwrite(file, offset):
    with file.open("r+b") as store:
        store.seek(offset)
        store.write(b"junk" * 25)


def lose(file, how):
    file.unlink() if how == "deleted" else file.write_bytes(b"")


async def test_a_store_with_a_junk_header_is_refused(world, file):
    await world.stop()
    overwrite(file, 0)
    with pytest.raises(StoreError, match=r"not a database.*saysod restore"):
        await world.restart()


@pytest.mark.parametrize("how", ["deleted", "emptied"])
async def test_a_lost_store_does_not_become_a_fresh_gate(world, file, how):
    await world.stop()
    lose(file, how)
    for _ in range(2):
        with pytest.raises(StoreError, match=r"missing or empty.*sayso\.db\.served"):
            await world.restart()
    world.home.served_marker("sayso.db").unlink()
    await world.restart()
    assert (await world.builder.ask()).status == 401


@pytest.mark.parametrize("how", ["deleted", "emptied"])
async def test_nothing_is_acknowledged_once_the_store_is_lost(world, file, how):
    approved = await world.approved()
    lose(file, how)
    assert (await world.builder.redeem(approved)).refusal == UNAVAILABLE
    assert (await world.owner.call("GET", "/healthz")).status == 503


async def test_a_damaged_page_fails_closed_and_the_doctor_finds_it(world, file, caplog):
    approved = await world.approved()
    await world.stop()
    [(page,)] = sql(world, "SELECT rootpage FROM sqlite_master WHERE name = 'requests'")
    overwrite(file, (page - 1) * sql(world, "PRAGMA page_size")[0][0])
    await world.restart()
    assert (await world.builder.redeem(approved)).refusal == UNAVAILABLE
    assert "saysod restore" in caplog.text
    assert "saysod restore" in (await saysod_beside(world, "doctor")).stdout


async def test_a_junk_request_stops_no_other_from_being_listed_or_expiring(world):
    bad, good = await world.builder.ask("bad"), await world.builder.ask("good")
    sql(world, "UPDATE requests SET body = '{junk' WHERE id = ?", bad["id"])
    assert (await world.owner.approve(bad)).refusal == UNAVAILABLE
    listed = await world.owner.call("GET", "/v1/requests")
    assert [item["id"] for item in listed["items"]] == [good["id"]]
    await world.advance(hours=2)
    assert [entry["request"] for entry in await world.audit("request.expired")] == [good["id"]]
    assert f"requests {bad['id']}" in (await saysod_beside(world, "doctor")).stdout


async def test_a_junk_freeze_still_stops_the_agent(world):
    approved = await world.approved()
    sql(world, "INSERT INTO freezes VALUES ('builder', '[]')")
    assert (await world.builder.redeem(approved)).refusal == UNAVAILABLE
    assert (await world.other.ask()).status == 201


@pytest.mark.parametrize(
    "row", ["requests SET body = '7' WHERE id", "outbox SET body = '7' WHERE request_id"]
)
async def test_a_junk_send_holds_up_no_other(blank, destination, row):
    world = await sending_world(blank, destination)
    await world.service.outbox.stop(0, sends_too=True)
    bad, good = [await world.mailer.ask("send.status", {"text": text}) for text in ("bad", "good")]
    await world.owner.approve(bad)
    await world.owner.approve(good)
    sql(world, f"UPDATE {row} = ?", bad["id"])
    await world.restart()
    await until(lambda: destination.received)
    await world.settle()
    assert [each.body for each in destination.received] == [b'{"text": "good"}']
