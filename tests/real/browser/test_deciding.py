import pytest
from playwright.async_api import expect

from tests.link.sending import start
from tests.real.browser.tabs import (
    IN_A_BROWSER,
    ONLY_ON_A_PHONE,
    button,
    card,
    forms_sent_by,
    go_stale,
    said,
    statuses,
)
from tests.support.process import free_port

pytestmark = IN_A_BROWSER

HOSTILE = '</textarea></pre>"><img src=x onerror=alert(1)><script>alert(1)</script>{{7*7}}\u202e'
SHOWN = HOSTILE.replace("\u202e", "⟦U+202E⟧")
QUORUM = "[actions.refund]\nquorum = 2\n"
MAIL = """
type = "mail"
host = "127.0.0.1"
port = {port}
username = "gate"
password = "secret:out"
from = "gate@home.test"
to = {{ param = "to", choices = {{ kim = "kim@home.test", lee = "lee@home.test" }} }}
"""
EITHER_WAY = pytest.mark.parametrize(
    ("tabs", "script"), [("desktop", True), ("phone", True), ("phone", False)], indirect=["tabs"]
)


async def edit(shown, old, new):
    await shown.get_by_text("Edit, then approve").click()
    editor = shown.get_by_label("Params, as JSON")
    await editor.fill((await editor.input_value()).replace(old, new))
    return editor


@ONLY_ON_A_PHONE
async def test_an_approver_signs_in_and_approves_edits_and_denies_what_arrives(world, tabs):
    page = await tabs.sign_in()
    await expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    edited, denied = [
        await world.builder.ask(action, {HOSTILE: HOSTILE, "n": 1}, HOSTILE, editable=True)
        for action in ("edit.me", "deny.me")
    ]
    await tabs.hurry()
    await expect(card(page, edited).locator("pre")).to_contain_text(SHOWN)
    await expect(card(page, edited).locator(".claim")).to_contain_text(SHOWN)
    await edit(card(page, edited), '"n": 1', '"n": 2')
    await tabs.press(card(page, edited), "Approve my edit")
    await expect(said(page)).to_contain_text("with edits")
    assert (await world.builder.get(edited))["params"] == {HOSTILE: HOSTILE, "n": 2}

    await card(page, denied).get_by_label("Note for the agent").fill(HOSTILE)
    await page.keyboard.press("Tab")
    await expect(button(card(page, denied), "Deny")).to_be_enabled()
    await page.keyboard.press("Enter")
    await expect(said(page)).to_contain_text("Denied")
    await expect(card(page, denied)).to_be_focused()
    assert (await world.builder.get(denied))["decision"]["note"] == HOSTILE

    await page.goto(f"{world.url}/inbox?request={denied['id']}")
    await expect(button(page, "Lift wall")).to_be_visible()
    assert await page.locator("img").count() == 0


@pytest.mark.parametrize(
    ("label", "outcome", "ms"), [("Approve", "approved", 300), ("Deny", "denied", 600)]
)
async def test_a_double_tap_decides_one_request(world, tabs, label, outcome, ms):
    requests = [await world.builder.ask(params={"n": n}) for n in range(4)]
    page = await tabs.sign_in()
    target = button(card(page, requests[0]), label)
    assert len(await tabs.press_twice(page, target, outcome.title(), ms)) == 1
    assert await statuses(world, *requests) == [outcome] + ["pending"] * 3


async def test_a_press_keeps_the_scroll_and_what_was_typed_elsewhere(world, tabs):
    requests = [await world.builder.ask(params={"n": n}) for n in range(12)]
    page = await tabs.sign_in()
    note = card(page, requests[8]).get_by_label("Note for the agent")
    await note.fill("half a thought")
    await card(page, requests[8]).get_by_label("Select").check()
    await button(card(page, requests[7]), "Approve").click(trial=True)
    place = await note.bounding_box()
    await button(card(page, requests[7]), "Approve").click()
    await expect(card(page, requests[7])).to_contain_text("Approved by owner")
    assert await note.bounding_box() == place
    await expect(note).to_have_value("half a thought")
    await expect(card(page, requests[8]).get_by_label("Select")).to_be_checked()


@ONLY_ON_A_PHONE
async def test_an_agent_cannot_move_a_button_or_join_a_ticked_batch(world, tabs):
    first, second = await world.builder.ask("first"), await world.builder.ask("second")
    page = await tabs.sign_in()
    await button(page, "Select all").click()
    await card(page, second).get_by_label("Note for the agent").fill("go on")
    place = await card(page, second).bounding_box()
    await world.builder.cancel(first)
    late = await world.builder.ask("late")
    await tabs.hurry()
    await expect(card(page, late)).to_be_visible()
    assert await card(page, second).bounding_box() == place
    await tabs.press(page, "Approve selected")
    await expect(said(page)).to_have_text("Approved 1 of 1.")
    assert await statuses(world, second, late) == ["approved", "pending"]
    assert (await world.builder.get(second))["decision"]["note"] == "go on"


async def test_a_batch_does_not_approve_the_original_of_an_edited_card(world, tabs):
    edited = await world.builder.ask("refund", {"amount": 900}, editable=True)
    plain = await world.builder.ask(editable=True)
    page = await tabs.sign_in()
    editor = await edit(card(page, edited), "900", "90")
    await button(page, "Select all").click()
    await button(page, "Approve selected").click()
    await expect(page.get_by_role("alert")).to_contain_text("Approved 1 of 2. 1 of 2 did not count")
    assert await statuses(world, edited, plain) == ["pending", "approved"]
    assert "90\n" in await editor.input_value()


@ONLY_ON_A_PHONE
async def test_with_no_script_a_batch_steps_aside_for_an_edited_card(world, tabs):
    edited = await world.builder.ask("refund", {"amount": 900}, editable=True)
    plain = await world.builder.ask(editable=True)
    page = await tabs.sign_in(script=False)
    await edit(card(page, edited), "900", "90")
    for request in (edited, plain):
        await card(page, request).get_by_label("Select").check()
    await expect(page.get_by_text("A batch would leave out what you typed")).to_be_visible()
    await expect(button(page, "Approve selected")).to_be_hidden()
    await card(page, edited).get_by_label("Select").uncheck()
    await button(page, "Approve selected").click()
    await expect(said(page)).to_have_text("Approved 1 of 1.")


async def test_an_emptied_editor_approves_nothing(world, tabs):
    request = await world.builder.ask(editable=True)
    page = await tabs.sign_in()
    await (await edit(page, "", "")).clear()
    await button(page, "Approve").click()
    await expect(page.get_by_role("alert")).to_contain_text("The editor is empty")
    assert await statuses(world, request) == ["pending"]


async def test_an_edit_and_its_focus_outlast_anothers_vote(blank, tabs):
    world = await blank.start(QUORUM)
    request = await world.builder.ask("refund", {"amount": 900}, editable=True)
    page = await tabs.sign_in()
    editor = await edit(page, "900", "90")
    await world.second.approve(request)
    await tabs.hurry()
    await expect(card(page, request)).to_contain_text("1 of 2")
    await expect(editor).to_be_focused()
    await tabs.press(page, "Approve my edit")
    await expect(said(page)).to_contain_text("owner")
    after = await world.builder.get(request)
    assert (after["status"], after["params"]) == ("pending", {"amount": 90})


@EITHER_WAY
async def test_a_second_press_on_a_stale_page_approves_the_others_edit(blank, tabs, script):
    world = await blank.start(QUORUM)
    request = await world.builder.ask("refund", {"amount": 800}, editable=True)
    page = await tabs.sign_in(script=script)
    if script:
        await go_stale(tabs, page)
    await world.second.approve(request, params={"amount": 80})
    await button(page, "Approve").click()
    await expect(page.get_by_role("alert")).to_contain_text("not the action that you were shown")
    await tabs.press(page, "Approve")
    await expect(said(page)).to_contain_text("Approved")
    after = await world.builder.get(request)
    assert (after["status"], after["params"]) == ("approved", {"amount": 80})


@ONLY_ON_A_PHONE
async def test_an_edit_replaces_anothers_only_after_a_warning(blank, tabs):
    world = await blank.start(QUORUM)
    request = await world.builder.ask("refund", {"amount": 800, "to": "kim"}, editable=True)
    page = await tabs.sign_in()
    await edit(page, "kim", "lee")
    await world.second.approve(request, params={"amount": 80, "to": "kim"})
    await tabs.hurry()
    await expect(card(page, request)).to_contain_text("1 of 2")
    await tabs.press(page, "Approve my edit")
    await expect(page.get_by_role("alert")).to_contain_text("Your edit is kept")
    assert (await world.builder.get(request))["params"] == {"amount": 80, "to": "kim"}
    await tabs.press(page, "Approve my edit")
    await expect(said(page)).to_contain_text("owner")
    assert (await world.builder.get(request))["params"] == {"amount": 800, "to": "lee"}


@EITHER_WAY
async def test_enter_on_a_tick_box_does_nothing(world, tabs, script):
    requests = [await world.builder.ask("a"), await world.builder.ask("b", risk="critical")]
    page = await tabs.sign_in(script=script)
    posts = forms_sent_by(page)
    for label in ("Select", "This is critical"):
        await page.get_by_label(label).check()
        await page.get_by_label(label).press("Enter")
    await button(card(page, requests[1]), "Approve").click()
    await expect(said(page)).to_contain_text("Approved")
    assert (len(posts), await statuses(world, *requests)) == (1, ["pending", "approved"])


@ONLY_ON_A_PHONE
async def test_a_grant_says_what_it_covers(world, tabs):
    request = await world.builder.ask()
    page = await tabs.sign_in()
    await page.get_by_text("stop asking").click()
    await button(page, "For an hour").click()
    await expect(said(page)).to_contain_text("A grant stands for an hour: builder may repeat this")
    await expect(card(page, request)).to_contain_text("A grant stands until")


@EITHER_WAY
async def test_an_email_is_edited_in_its_own_fields_and_a_refused_edit_is_kept(blank, tabs, script):
    await start(blank, MAIL.format(port=free_port()), "a password")
    letter = {"to": "kim", "subject": "Invoice 12", "text": "\nDear Kim,\r\n\tPlease pay."}
    request = await blank.mailer.ask("send.out", letter, editable=True)
    page = await tabs.sign_in(script=script)
    await page.get_by_text("Edit, then approve").click()
    await page.get_by_label("To", exact=True).select_option("lee@home.test")
    await page.get_by_label("Subject").clear()
    await button(page, "Approve my edit").click()
    await expect(page.get_by_role("alert")).to_contain_text("Subject is empty")
    await page.get_by_label("Subject").fill("Invoice 13")
    await tabs.press(page, "Approve my edit")
    await expect(said(page)).to_contain_text("with edits")
    edited = letter | {"to": "lee", "subject": "Invoice 13"}
    assert (await blank.mailer.get(request))["params"] == edited


@ONLY_ON_A_PHONE
async def test_a_double_tap_on_a_batch_does_not_reach_the_card_under_its_bar(world, tabs):
    requests = [await world.builder.ask(params={"n": n}) for n in range(8)]
    page = await tabs.sign_in()
    await card(page, requests[0]).get_by_label("Select").check()
    target, under = button(page, "Approve selected"), button(card(page, requests[4]), "Approve")
    assert len(await tabs.press_twice(page, target, "Approved 1 of 1", 400, under)) == 1
    assert await statuses(world, *requests) == ["approved"] + ["pending"] * 7


@ONLY_ON_A_PHONE
async def test_a_card_that_has_just_arrived_takes_no_tap(world, tabs):
    page = await tabs.sign_in()
    posts = forms_sent_by(page)
    await tabs.pause(page)
    await world.builder.ask()
    await page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    await tabs.tap(page, await button(page, "Approve").bounding_box())
    await tabs.context.clock.resume()
    await tabs.press(page, "Deny")
    await expect(said(page)).to_contain_text("Denied")
    assert len(posts) == 1
