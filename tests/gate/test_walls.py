async def lift(caller, request):
    return await caller.call("DELETE", f"/v1/requests/{request['id']}/wall")


async def deny_each(world, action, *params):
    return [await world.owner.deny(await world.builder.ask(action, each)) for each in params]


async def test_a_denied_ask_gets_that_denial_again_for_an_hour(world):
    await world.owner.deny(await world.builder.ask(), note="not on a Friday")
    await world.restart()
    await world.advance(minutes=59)
    for variant in ({"reason": "please"}, {"again": True}, {"action": "DEPLOY"}):
        walled = await world.builder.ask(**variant)
        assert (walled.status, walled.outcome) == (200, ("denied", "wall"))
        assert (walled["decision"]["note"], walled["retryable"]) == ("not on a Friday", False)
    assert (await world.other.ask()).status == 201
    await world.advance(minutes=1)
    assert (await world.builder.ask()).status == 201


async def test_a_wall_stands_before_an_allow_rule(world):
    await world.owner.deny(await world.builder.ask())
    await world.reload('[[policies]]\nthen = "allow"')
    assert (await world.builder.ask()).outcome == ("denied", "wall")


async def test_a_reworded_ask_shows_the_recent_denial_on_its_card(world):
    await deny_each(world, "shell", {"line": "rm -r logs"})
    reworded = await world.builder.ask("shell", {"line": "sh -c 'rm -r logs'"})
    card = (await world.owner.get(reworded, card="true"))["card"]["text"]
    assert 'Recently denied: shell line: "rm -r logs"' in card


async def test_three_denials_in_a_row_wall_the_whole_action(world):
    await deny_each(world, "push", {"n": 1}, {"n": 2}, {"n": 3})
    fourth = await world.builder.ask("Push", {"n": 4})
    assert (fourth.status, fourth.outcome) == (200, ("denied", "wall"))
    assert (await world.builder.ask("pull")).status == 201
    await world.advance(hours=1)
    assert (await world.builder.ask("push", {"n": 4})).status == 201


async def test_a_run_of_denials_walls_only_what_would_go_to_a_person(world):
    await deny_each(world, "push", {"n": 1}, {"n": 2}, {"n": 3})
    await world.reload('[[policies]]\nthen = "allow"')
    assert (await world.builder.ask("push", {"n": 4}))["status"] == "approved"


async def test_an_approval_breaks_a_run_of_denials(world):
    await deny_each(world, "push", {"n": 1}, {"n": 2})
    await world.approved("push", {"n": 3})
    await deny_each(world, "push", {"n": 4})
    assert (await world.builder.ask("push", {"n": 5})).status == 201


async def test_a_run_of_denied_commands_walls_their_program_only(world):
    await deny_each(world, "cmd", *({"program": "/bin/git", "argv": [flag]} for flag in "abc"))
    assert (await world.builder.ask("cmd", {"program": "/bin/git"})).outcome == ("denied", "wall")
    assert (await world.builder.ask("cmd", {"program": "/bin/ls"})).status == 201


async def test_only_a_human_approver_lifts_a_wall(world):
    first, _, last = await deny_each(world, "push", {"n": 1}, {"n": 2}, {"n": 3})
    for outsider in (world.builder, world.other, world.reviewer):
        assert (await lift(outsider, last)).status == 403
    assert (await lift(world.second, last))["walled_until"] is None
    assert (await world.builder.ask("push", last["params"])).status == 201
    assert (await world.builder.ask("push", first["params"])).outcome == ("denied", "wall")


async def test_an_expired_ask_is_walled_for_ten_minutes_unless_it_says_again(world):
    first, second = await world.builder.ask("a"), await world.builder.ask("b")
    world.clock.move(minutes=69)
    walled = await world.builder.ask("a")
    assert (walled.status, walled["id"], walled["status"]) == (200, first["id"], "expired")
    assert (await world.builder.ask("a", again=True)).status == 201
    await world.advance(minutes=1)
    assert (await world.builder.ask("b"))["id"] != second["id"]


async def test_an_ask_made_again_can_be_joined(world):
    await world.builder.ask()
    await world.advance(hours=1)
    again = await world.builder.ask(again=True)
    assert (await world.builder.ask())["id"] == again["id"]


async def test_the_wall_of_an_expiry_that_nobody_noticed_ends_on_time(world):
    await world.builder.ask()
    world.clock.move(minutes=70)
    assert (await world.builder.ask()).status == 201


async def test_a_lift_of_a_wall_that_has_gone_leaves_a_newer_one(world):
    [old] = await deny_each(world, "push", {"n": 1})
    await world.advance(hours=1)
    await deny_each(world, "push", {"n": 1})
    assert (await lift(world.owner, old)).refusal == (404, "not_found")
    assert (await world.builder.ask("push", {"n": 1})).outcome == ("denied", "wall")


async def test_a_lift_leaves_a_run_that_its_request_was_no_part_of(world):
    [old] = await deny_each(world, "push", {"n": 0})
    await world.approved("push", {"n": 9})
    first, _, _ = await deny_each(world, "push", {"n": 1}, {"n": 2}, {"n": 3})
    assert (await lift(world.owner, old)).status == 200
    assert (await world.builder.ask("push", {"n": 4})).outcome == ("denied", "wall")
    assert (await lift(world.owner, first)).status == 200
    assert (await world.builder.ask("push", {"n": 4})).status == 201


async def test_a_request_that_a_run_refused_lifts_that_run_and_no_later_one(world):
    await deny_each(world, "push", {"n": 1}, {"n": 2}, {"n": 3})
    one, other = [await world.builder.ask("push", {"n": n}) for n in (4, 5)]
    assert (await lift(world.owner, one)).status == 200
    assert "lift" not in (await world.owner.get(other, card="true"))["card"]["choices"]
    await deny_each(world, "push", {"n": 6}, {"n": 7}, {"n": 8})
    assert (await lift(world.owner, other)).status == 404


async def test_each_listed_wall_says_how_far_it_reaches(world):
    await world.builder.ask("late", ttl_seconds=1)
    await world.advance(seconds=1)
    await deny_each(world, "pull", {})
    await deny_each(world, "push", {"n": 1}, {"n": 2}, {"n": 3})
    items = (await world.owner.call("GET", "/v1/walls"))["items"]
    reach = {item["summary"].split()[0]: item["reach"] for item in items}
    assert reach["pull"] == "It stops this exact request from builder."
    assert "unless builder asks with `again`" in reach["late"]
    assert "3 denials in a row, it stops every push request from builder" in reach["push"]
