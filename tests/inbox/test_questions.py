from tests.support.questions import notice, question


async def test_a_question_is_text_with_a_form_and_no_way_to_approve(world, inbox):
    asked = await question(world.builder, "<b>Which?</b>", ["<i>a</i>", "b"], multiple=True)
    page = (await inbox.get()).text
    assert "&lt;b&gt;Which?" in page and "<i>" not in page and 'name="item"' not in page
    assert (await inbox.answer(asked, "approve")).status == 409
    refused = await inbox.post(f"reply/{asked['id']}", chosen="3", text="kept words")
    assert refused.status == 409 and "kept words" in refused.text
    await inbox.post(f"reply/{asked['id']}", ("chosen", "1"), ("chosen", "2"), text=" x\r\ny")
    assert (await world.builder.get(asked))["answer"]["text"] == "<i>a</i>, b\n x\ny"
    assert "too slow" in (await inbox.post(f"reply/{asked['id']}", text="too slow")).text


async def test_a_notice_stays_on_the_first_page_for_a_day_and_then_in_the_history(world, inbox):
    world.clock.move(hours=-25)
    await notice(world.builder, "Old news.")
    world.clock.move(hours=25)
    await notice(world.builder, "The tests pass.")
    page = (await inbox.get()).text
    assert "The tests pass." in page and "Old news." not in page
    assert "Old news." in (await inbox.get("history?status=posted")).text
