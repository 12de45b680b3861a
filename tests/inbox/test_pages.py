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


async def test_history_is_searched_and_hides_what_a_policy_allowed(world, inbox):
    await world.reload('[[policies]]\naction = "routine"\nthen = "allow"')
    await world.builder.ask("routine")
    await world.approved("first", {"text": '100% "sure"'})
    await world.approved("second", {"text": "1000 sure"})

    async def listed(query):
        page = (await inbox.get(f"history?{query}")).text
        return [name for name in ("routine", "first", "second") if f"<code>{name}" in page]

    assert await listed("") == ["first", "second"]
    assert await listed("all=on") == ["routine", "first", "second"]
    assert await listed("q=0%25 %22SURE") == ["first"]
    assert "2 approved" in (await inbox.get("history")).text


async def test_a_search_goes_on_past_a_stretch_with_no_match(world, inbox, monkeypatch):
    monkeypatch.setattr("sayso_adapters.store.history.WINDOW", 2)
    requests = [await world.approved(name) for name in ("needle", "a", "b", "c")]
    assert "Nothing in this stretch" in (await inbox.get("history?q=needle")).text
    assert "<code>needle" in (await inbox.get(f"history?q=needle&before={requests[1]['id']}")).text


async def test_a_strangers_message_is_text_and_is_released_from_triage(world, inbox):
    stranger = Principal("discord:9", Kind.EPHEMERAL)
    message = await world.service.gate.act(inbound.tell, stranger, "builder", "<i>hi", "discord")
    assert "&lt;i&gt;hi" in (await inbox.get("attention")).text
    await inbox.post(f"release/{message.id}")
    assert len((await world.builder.call("GET", "/v1/messages"))["items"]) == 1
