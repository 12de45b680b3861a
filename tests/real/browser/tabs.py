"""A person at a browser."""

import pytest
from playwright.async_api import expect

from sayso_gate import sign_ins
from tests.link.destination import DROP, SENDER
from tests.link.sending import switch_on

IN_A_BROWSER = [pytest.mark.real, pytest.mark.asyncio(loop_scope="module")]
ONLY_ON_A_PHONE = pytest.mark.parametrize("tabs", ["phone"], indirect=True)
NO_LIMITS = "[limits]\ncalls_per_minute = 0\npending_per_agent = 0\ncards_per_hour = 0\n"


class Tabs:
    def __init__(self, chromium, world, size):
        self.chromium, self.world, self.size = chromium, world, size
        self.troubles = []  # a script's errors, and what the content security policy blocked

    async def blank(self, script=True, **options):
        self.context = await self.chromium.new_context(
            java_script_enabled=script, **self.size | options
        )
        self.context.on("weberror", lambda error: self.troubles.append(error.error))
        self.context.on("console", self._logged)
        self.has_script = script
        if script:
            await self.context.clock.install()
        return await self.context.new_page()

    def _logged(self, message):
        if not message.text.startswith("Failed to load resource"):  # a refusal's status
            self.troubles.append(message.text)

    async def link(self, name="owner"):
        gate = self.world.service.gate
        secret = await gate.act(sign_ins.make_link, gate.rules.principals[name], "saysod")
        return f"{self.world.url}/inbox/login/{secret}"

    async def sign_in(self, path="", link=None, **options):
        page = await self.blank(**options)
        await page.goto(link or await self.link())
        # In its corner, so that a test's first press is never taken for half of a double click.
        await page.get_by_role("button", name="Sign in").click(position={"x": 5, "y": 5})
        await page.wait_for_url("**/s/*/")
        self.base = page.url
        if path:
            await page.goto(self.base + path)
        return page

    async def another(self, path=""):
        page = await self.context.new_page()
        await page.goto(self.base + path)
        return page

    async def hurry(self):
        """Spares a test the wait for the next poll, or for a button that is held."""
        if self.has_script:
            await self.context.clock.fast_forward(1000)

    async def press(self, scope, label):
        target = button(scope, label)
        await expect(target).to_be_visible()
        await self.hurry()
        await target.click()

    async def pause(self, page):
        await self.context.clock.pause_at(await page.evaluate("Date.now() / 1000") + 15)

    async def tap(self, page, box):
        """As a finger does, whether or not what lies there is ready for it."""
        tap = page.touchscreen.tap if self.size.get("has_touch") else page.mouse.click
        await tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    async def press_twice(self, page, target, outcome, ms, then=None):
        """Two taps, `ms` apart by the page's clock. Returns the forms that they sent.

        The second is on the same spot or, at its worst, on the button `then`.
        """
        posts = forms_sent_by(page)
        await self.hurry()
        await target.click(trial=True)
        await self.pause(page)
        await target.click(trial=True)
        box = await target.bounding_box()
        await self.tap(page, box)
        await expect(said(page)).to_contain_text(outcome)
        await self.context.clock.run_for(ms)
        if then:
            await then.evaluate("button => button.scrollIntoView({block: 'center'})")
        await self.tap(page, await then.bounding_box() if then else box)
        await self.context.clock.resume()
        await page.evaluate("fetch(location.href).then(() => null)")  # after any form of that tap
        return posts


def forms_sent_by(page):
    posts = []
    page.on("request", lambda call: call.method == "POST" and posts.append(call.url))
    return posts


def card(page, request):
    return page.locator(f"#r{request['id']}")


def button(scope, label):
    return scope.get_by_role("button", name=label, exact=True)


def said(page):
    return page.get_by_role("status")


async def go_stale(tabs, page):
    """The page hears of no change until it next sends a form."""
    has_posted = False

    async def route(call):
        nonlocal has_posted
        has_posted |= call.request.method == "POST"
        await (call.continue_() if has_posted else call.abort())

    await page.route("**/s/*/**", route)
    await tabs.hurry()
    await expect(page.get_by_text("This page is not live")).to_be_visible()


async def statuses(world, *requests):
    return [(await world.owner.get(request))["status"] for request in requests]


async def unknown_sends(world, destination, count):
    await world.start(NO_LIMITS + SENDER + destination.target())
    await switch_on(world, status="a secret")
    destination.answers += [DROP] * count
    requests = [await world.mailer.ask("send.status", {"text": f"no. {n}"}) for n in range(count)]
    for request in requests:
        await world.owner.approve(request)
    await world.settle()
    return requests
