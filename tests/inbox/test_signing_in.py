from datetime import timedelta

import pytest

from sayso_gate import sign_ins
from sayso_gate.records import SignIn
from tests.inbox.conftest import Browser, link_for
from tests.support.saysod import saysod_beside
from tests.support.world import BASE


async def test_only_a_post_spends_a_link_and_only_once(world, browser):
    link = await link_for(world)
    assert [(await browser.load(method, link)).status for method in ("HEAD", "GET")] == [200, 200]
    assert [(await browser.load("POST", link)).status for _ in range(2)] == [200, 401]


async def test_a_link_runs_out(world, browser):
    link = await link_for(world)
    world.clock.move(minutes=11)
    assert (await browser.load("POST", link)).status == 401


@pytest.mark.parametrize("name", ["builder", "reviewer"])
async def test_no_agent_gets_a_link(world, name):
    result = await saysod_beside(world, "login", name)
    assert (result.exit_code, result.stdout) == (1, "")


async def test_neither_the_cookie_nor_the_path_reads_or_decides_alone(world, inbox):
    request = await world.builder.ask("launch")
    [cookie] = inbox.http.cookie_jar
    assert (cookie["httponly"], cookie["samesite"]) == (True, "Strict")
    thief = Browser(world.http)
    stolen = {"Cookie": f"{cookie.key}={cookie.value}"}
    for url in ("/", "/inbox", f"/inbox/s/{'a' * 22}/", "/v1/requests"):
        page = await thief.load("GET", world.url + url, headers=stolen)
        assert "launch" not in page.text
        assert inbox.base.split("/")[-2] not in page.text
    thief.base, thief.csrf = inbox.base, inbox.csrf
    assert [(await thief.get()).status, (await thief.answer(request, "approve")).status] == [
        401
    ] * 2


async def test_a_form_from_elsewhere_or_a_get_decides_nothing(world, inbox):
    request = await world.builder.ask()
    url = f"{inbox.base}requests/{request['id']}"
    form = {"csrf": inbox.csrf, "do": "approve", "digest": request["digest"]}
    assert (await inbox.answer(request, "approve", csrf="")).status == 403
    other_port = {"Origin": "http://127.0.0.1:1"}
    assert (await inbox.load("POST", url, data=form, headers=other_port)).status == 403
    page = await inbox.load("GET", url, params=form)
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
    assert (await world.builder.get(request))["status"] == "pending"


@pytest.mark.parametrize("how", ["sign out", "operator", "role", "time"])
async def test_a_session_ends(world, inbox, how):
    [cookie] = inbox.http.cookie_jar
    kept = {"Cookie": f"{cookie.key}={cookie.value}"}
    assert (await Browser(world.http).load("GET", inbox.base, headers=kept)).status == 200
    if how == "sign out":
        await inbox.post("sign-out")
    elif how == "operator":
        await saysod_beside(world, "login", "owner", "--end")
    elif how == "role":
        await world.reload(base=BASE.replace('["approver", "admin"]', "[]"))
    else:
        world.clock.move(days=7)
    assert (await Browser(world.http).load("GET", inbox.base, headers=kept)).status == 401


async def test_a_person_who_is_no_approver_gets_no_link(blank):
    world = await blank.start('[principals.friend]\nkind = "human"')
    assert (await saysod_beside(world, "login", "friend")).exit_code == 1


async def test_signing_in_and_out_is_audited(world, inbox):
    await inbox.post("sign-out")
    await link_for(world)
    await saysod_beside(world, "login", "owner", "--end")
    events = [entry["event"].removeprefix("login.") for entry in await world.audit()]
    assert events[-5:] == ["offered", "started", "ended", "offered", "ended"]


async def test_a_new_link_clears_away_those_that_ran_out_and_no_others(world):
    gate = world.service.gate
    for _ in range(3):
        await gate.act(sign_ins.make_link, gate.rules.principals["owner"], "cli")
        world.clock.move(minutes=5)
    left = [each.until - world.clock.now for each in await gate.store.state.all(SignIn)]
    assert sorted(left) == [timedelta(0), timedelta(minutes=5)]


async def test_only_the_same_form_may_repeat_a_sign_in_and_only_at_once(world, browser):
    link = await link_for(world)

    async def post(nonce):
        return (await browser.load("POST", link, data={"nonce": nonce * 64})).status

    assert [await post(nonce) for nonce in "aab"] == [200, 200, 401]
    world.clock.move(minutes=1)
    assert await post("a") == 401
