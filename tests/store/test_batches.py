import asyncio

from sayso_gate.records import StoredValue


async def mark(tx, name):
    tx.save(StoredValue(name, "x"))
    tx.log("marked", name)
    if name == "bad":
        raise ValueError(name)


async def test_concurrent_changes_share_a_commit_and_a_failed_one_spoils_no_other(world):
    commits = []
    world.service.store.listeners.append(commits.append)
    names = ["a", "bad", "b"]
    results = await asyncio.gather(
        *(world.service.gate.run(mark, name) for name in names), return_exceptions=True
    )
    assert [type(result) for result in results] == [type(None), ValueError, type(None)]
    assert [change.writes for change in commits] == [[StoredValue("a", "x"), StoredValue("b", "x")]]
    assert [entry["actor"] for entry in await world.audit("marked")] == ["a", "b"]


async def test_the_writes_of_one_change_keep_their_order(world):
    async def rewrite(tx):
        tx.drop(StoredValue("kept", ""))
        tx.save(StoredValue("kept", "x"))
        tx.save(StoredValue("gone", "x"))
        tx.drop(StoredValue("gone", ""))

    await world.service.gate.run(rewrite)
    found = [await world.service.store.state.get(StoredValue, name) for name in ("kept", "gone")]
    assert found == [StoredValue("kept", "x"), None]
