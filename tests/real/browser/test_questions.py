from playwright.async_api import expect

from tests.real.browser.tabs import IN_A_BROWSER
from tests.support.questions import notice, question

pytestmark = IN_A_BROWSER


async def test_a_question_is_answered_in_place_and_a_draft_outlasts_other_changes(tabs, world):
    page = await tabs.sign_in()
    asked, told = await question(world.builder), await notice(world.builder, reply=True)
    card, other = (page.locator(f"#r{each['id']}") for each in (asked, told))
    await tabs.hurry()
    await other.get_by_label("Your reply").fill("Now the docs.")
    await tabs.press(card, "2. SQLite")
    await expect(card).to_contain_text("Answered by owner via inbox.")
    await tabs.press(other, "Reply")
    answers = [(await world.builder.get(each, wait=15))["answer"] for each in (asked, told)]
    assert [each["text"] for each in answers] == ["SQLite", "Now the docs."]
