"""A home that a release made works whole under this code."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import aiohttp
import pytest
from msgspec import structs, to_builtins

from sayso_adapters.store.tables import TABLES
from sayso_bot.home.folder import Home
from sayso_bot.home.opening import open_home
from tests.support.world import Caller, World
from tests.upgrade import story
from tests.upgrade.folders import unpack
from tests.upgrade.scene import NEWS, OWNER, SECOND, SECRET, TARGETS, scene_around

pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data", "ignore:Requiring AUTH")


def without_additions(new, old):
    """Later code may add fields, and must keep the rest."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: without_additions(new[key], old[key]) for key in old if key in new}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(without_additions, new, old))
    return new


def rows(path, table, columns):
    with closing(sqlite3.connect(path)) as store:
        store.row_factory = sqlite3.Row
        select = f"SELECT {columns} FROM {table.name} ORDER BY {', '.join(table.key)}"
        return list(map(dict, store.execute(select)))


async def test_every_row_reads_back_whole_and_is_found_as_a_new_one_is(release, tmp_path):
    home = Home(unpack(release.folder / "home", tmp_path / "home"))
    async with open_home(home) as opened:
        await opened.store.finish_upgrade()
    before = unpack(release.folder / "home", tmp_path / "before") / "sayso.db"
    with closing(sqlite3.connect(before)) as store:
        listed = store.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        names = {name for (name,) in listed} - {"audit", "migrations", "receipts"}
    tables = {table.name: table for table in TABLES.values()}
    for table in (tables[name] for name in names):
        old = [json.loads(row["body"]) for row in rows(before, table, "body")]
        found = rows(home.path / "sayso.db", table, ", ".join(table.columns))
        assert len(found) == len(old) > 0, table.name
        for row, body in zip(found, old, strict=True):
            body.pop("unheard", None)  # the morning report finds such cards by itself
            again = dict(zip(table.columns, table.encode(table.decode(row["body"])), strict=True))
            whole = to_builtins(structs.asdict(table.decode(row["body"])))
            whole |= json.loads(again["body"])  # which has the stored names, but no defaults
            assert without_additions(json.loads(json.dumps(whole)), body) == body
            # An old alias is found early, until retention has first looked at it.
            may_grow = {"body": None, "size": None, "text_since": None}
            assert row | may_grow == again | may_grow


async def test_the_api_gives_the_answers_that_it_gave(release, world):
    found = {name: (await world.builder.get(each)).body for name, each in release.requests.items()}
    assert without_additions(found, release.requests) == release.requests
    assert without_additions(await story.answers(world), release.answers) == release.answers
    assert found["erased"]["erased"] and found["erased"]["params"] == {}


@pytest.mark.parametrize(
    ("reader", "hidden"),
    [
        ("owner", ()),
        ("second", ("restricted",)),
        ("reviewer", ("restricted", "elevated", "critical")),
    ],
)
async def test_an_approver_pages_through_just_what_they_may_decide(release, world, reader, hidden):
    visible = {each["id"] for name, each in release.requests.items() if name not in hidden}
    query = {"limit": len(visible) + 1}  # and the protocol's call, with no room for anything hidden
    page = await world.callers[reader].call("GET", "/v1/requests", params=query)
    assert {each["id"] for each in page["items"] if each["action"] != "ship"} == visible
    assert page["next"] is None


async def test_an_old_discord_card_decides_its_request_and_shows_the_outcome(release, scene):
    request = release.requests["pending"]
    card = await scene.discord.card(request["id"])
    await scene.discord.press(card, "Approve", OWNER)
    assert (await scene.ended(request)).outcome == ("approved", "approver")
    assert "Approved by owner" in card.text and not card.buttons
    assert len(scene.discord.messages()) == len(release.cards)


async def test_an_old_critical_card_still_asks_for_confirmation(release, scene):
    request = release.requests["critical"]
    press = await scene.discord.press(await scene.discord.card(request["id"]), "Approve", OWNER)
    assert (await scene.world.builder.get(request))["status"] == "pending"
    await scene.discord.press(press.reply, "Confirm", OWNER)
    assert (await scene.ended(request))["status"] == "approved"


@pytest.mark.parametrize("channel", ["ntfy", "home_assistant"])
async def test_an_old_phone_button_decides_its_request(release, scene, channel):
    getattr(scene, channel).presses.put_nowait(release.phone_buttons[channel]["Approve"])
    ended = await scene.ended(release.requests["phone"])
    assert (ended["status"], ended["decision"]["via"]) == ("approved", channel)


async def test_an_edit_half_way_to_its_quorum_needs_one_more_person(release, scene):
    request = release.requests["edited"]
    await scene.world.owner.approve(request)
    assert (await scene.world.builder.get(request))["status"] == "pending"
    await scene.discord.press(await scene.discord.card(request["id"]), "Approve", SECOND)
    approved = await scene.ended(request)
    assert approved["params"] == {"amount": 40}
    assert (await scene.world.builder.redeem(approved)).status == 200


async def test_an_unspent_token_works_once_and_a_spent_one_stays_spent(release, world):
    assert (await world.builder.redeem(release.requests["unspent"])).status == 200
    for used in (release.requests["unspent"], release.spent):
        assert (await world.builder.redeem(used)).refusal == (403, "token_spent")


async def test_a_call_that_is_repeated_under_its_key_gets_its_first_answer(release, world):
    assert (await world.builder.redeem(release.spent, story.once("redeem"))).status == 200
    await world.builder.cancel(release.requests["keyed"])  # or the ask would join it anyway
    again = await world.builder.ask("deploy.keyed", headers=story.once("ask"))
    assert again["id"] == release.requests["keyed"]["id"]


async def test_grants_walls_freezes_and_revocations_stand(release, world):
    assert (await world.builder.ask("restart")).outcome == ("approved", "grant")
    for table in (0, 9):
        assert (await world.builder.ask("drop", {"table": table})).outcome == ("denied", "wall")
    assert (await world.callers["night-shift"].ask()).outcome == ("denied", "frozen")
    assert (await Caller(world, release.revoked_key).ask()).status == 401


async def test_a_call_of_the_approval_protocol_goes_on(release, world):
    path = f"/aap/v1/requests/{release.tool_call['id']}"
    again = await world.builder.call(
        "POST", "/aap/v1/requests", story.TOOL_CALL, story.once("call")
    )
    assert again.body == release.tool_call
    pending = await world.owner.call("GET", "/v1/requests?status=pending")
    await world.owner.approve(next(each for each in pending["items"] if each["action"] == "ship"))
    consumed = await world.builder.call("POST", f"{path}/consume", headers=story.once("use"))
    assert "consumption" in consumed.body


async def test_a_held_message_is_released_after_those_that_were_read(release, world):
    [held] = release.answers["owner triage"]["items"]
    await world.owner.call("POST", f"/v1/triage/{held['id']}/release")
    query = {"cursor": release.answers["builder messages"]["next"]}
    new = await world.builder.call("GET", "/v1/messages", params=query)
    assert [each["text"] for each in new["items"]] == ["from a stranger"]


async def test_a_browser_stays_signed_in_and_every_page_shows(release, world):
    base = world.url + release.session["path"]
    pages = ["", "history", "standing", "attention"]
    pages += [f"requests/{each['id']}" for each in release.requests.values()]
    async with aiohttp.ClientSession(cookies=release.session["cookies"]) as browser:
        for page in pages:
            async with browser.get(base + page) as response:
                assert response.status == 200, page


async def test_a_queued_send_goes_out_once_and_an_unknown_one_waits_for_a_person(release, scene):
    await scene.world.advance(seconds=5)
    assert (await scene.ended(release.requests["queued"]))["delivery"]["status"] == "sent"
    [sent] = scene.http.received
    assert json.loads(sent.body) == {"text": "queued"}
    assert sent.headers["Authorization"] == f"Bearer {SECRET}"
    unknown = release.requests["unknown"]
    await scene.discord.press(await scene.discord.card(unknown["id"]), "Send again", OWNER)
    assert (await scene.ended(unknown))["delivery"]["status"] == "sent"


async def test_each_type_of_target_keeps_its_consent_and_sends_what_was_asked(release, scene):
    for name in TARGETS:
        await scene.world.owner.approve(request := release.requests[f"send.{name}"])
        delivery = (await scene.ended(request))["delivery"]
        assert (name, delivery["status"], delivery["detail"]) == (name, "sent", None)
    assert len(scene.mails) == len(scene.discord.messages(NEWS)) == 1


async def test_the_audit_chain_goes_on_from_the_releases_checkpoint(release, scene):
    await scene.world.builder.ask("new")
    assert "is whole" in await scene.saysod("audit", "verify", "--checkpoint", release.checkpoint)


async def test_the_releases_backup_restores_and_revives_nothing(release, unstarted, tmp_path):
    world = unstarted.world
    for lost in (*world.home.path.glob("*.key"), world.home.path / "sayso.db"):
        lost.unlink()
    await unstarted.saysod("restore", unpack(release.folder / "backup", tmp_path / "backup"))
    world.clock.now = max(world.clock(), datetime.now(UTC))
    await world.restart()
    assert (await world.builder.ask("new")).outcome == ("denied", "frozen")
    await unstarted.saysod("thaw")
    assert (await world.builder.get(release.requests["pending"]))["status"] != "pending"
    assert (await world.builder.get(release.requests["queued"]))["delivery"]["status"] == "unknown"
    assert (await world.builder.redeem(release.requests["unspent"])).status == 403
    sent = await unstarted.ended(await world.approved("send.status", {"text": "back"}))
    assert sent["delivery"]["status"] == "sent"
    assert [each.headers["Authorization"] for each in unstarted.http.received] == [
        f"Bearer {SECRET}"
    ]
    assert "is whole" in await unstarted.saysod("audit", "verify")


async def test_the_names_that_users_search_by_are_all_still_there(release, tmp_path):
    async with scene_around(World(tmp_path / "home")) as scene:
        held = await story.fill(scene, tmp_path / "backup")
        new = await story.names(scene, held, tmp_path / "backup")
    old = json.loads((release.folder / "names.json").read_text())
    assert set(old["calls"]) <= set(new["calls"])
    assert without_additions(new["operations"], old["operations"]) == old["operations"]
    assert without_additions(new["metrics"], old["metrics"]) == old["metrics"]
    for part in ("audit", "schemas"):
        for name, members in old[part].items():
            assert set(members) <= set(new[part][name]), name


async def test_what_it_stored_can_be_searched(release, world):
    listed = (await world.builder.call("GET", "/v1/requests"))["items"]
    for request in listed:
        query = {"q": f"{request['action']} {request['reason']}", "since": request["created_at"]}
        assert request in (await world.builder.call("GET", "/v1/requests", params=query))["items"]
    assert len(listed) >= len(release.requests)
