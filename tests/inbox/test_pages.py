from sayso_gate.link import inbound
from sayso_gate.principal import Kind, Principal


async def test_a_long_action_has_approve_only_beside_all_of_it(world, inbox):
    request = await world.builder.ask("shell", {"line": "a" * 9000 + "; rm -r data"})
    listed, whole = (await inbox.get()).text, (await inbox.get(f"requests/{request['id']}")).text
    assert ('value="approve">Approve<' in listed, 'name="item"' in listed) == (False, False)
    assert whole.index("; rm -r data") < whole.index('value="approve"')


async def test_a_bad_edit_comes_back_with_what_was_typed(world, inbox):
    request = await world.builder.ask(editable=True)
    page = await inbox.answer(request, "approve", params='{"app": oops', note="my note")
    assert ("not valid JSON" in page.text, "oops" in page.text, "my note" in page.text) == (
        True,
    ) * 3
    assert (await world.builder.get(request))["status"] == "pending"


async def test_an_edit_that_only_trims_an_email_is_not_lost(world, inbox):
    letter = {"to": "kim@home.test", "subject": "Hi", "text": "\tPay.\n\n"}
    request = await world.builder.ask("mail", letter, editable=True)
    await inbox.answer(request, "approve", **{"params.text": "Pay."})
    assert (await world.builder.get(request))["params"] == letter | {"text": "Pay."}


async def test_a_batch_leaves_out_what_came_later_and_says_what_did_not_count(world, inbox):
    first, second = await world.builder.ask("a"), await world.builder.ask("b")
    await world.builder.cancel(second)
    later = await world.builder.ask("c")
    ticked = [("item", f"{each['id']} {each['digest']}") for each in (first, second)]
    assert "1 of 2 did not count" in (await inbox.post("batch", *ticked, do="approve")).text
    assert [(await world.builder.get(each))["status"] for each in (first, later)] == [
        "approved",
        "pending",
    ]


async def test_grants_walls_and_freezes_are_listed_and_can_be_ended(world, inbox):
    granted, denied = await world.builder.ask("granted"), await world.builder.ask("denied")
    await inbox.answer(granted, "grant 60")
    await inbox.answer(denied, "deny")
    page = (await inbox.post("freeze", scope="other")).text
    for part in (f"revoke/{granted['id']}", f"lift/{denied['id']}", "<b>other</b> is frozen"):
        assert part in page
    for path in (f"revoke/{granted['id']}", f"lift/{denied['id']}"):
        await inbox.post(path)
    await inbox.post("thaw", scope="other")
    asks = [world.builder.ask("granted"), world.builder.ask("denied"), world.other.ask()]
    assert [(await ask)["status"] for ask in asks] == ["pending"] * 3


async def test_a_strangers_message_is_text_and_is_released_from_triage(world, inbox):
    stranger = Principal("discord:9", Kind.EPHEMERAL)
    message = await world.service.gate.act(inbound.tell, stranger, "builder", "<i>hi", "discord")
    assert "&lt;i&gt;hi" in (await inbox.get("attention")).text
    await inbox.post(f"release/{message.id}")
    assert len((await world.builder.call("GET", "/v1/messages"))["items"]) == 1
