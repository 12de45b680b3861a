import asyncio
import re
import signal

import pytest
from playwright.async_api import expect

from tests.inbox.conftest import link_for
from tests.real.browser.tabs import IN_A_BROWSER, ONLY_ON_A_PHONE, button, said
from tests.support.certificates import server_context
from tests.support.process import BIN, Process, Saysod, eventually, free_port, listening
from tests.support.world import BASE

pytestmark = IN_A_BROWSER


async def test_a_double_click_signs_in(world, tabs):
    page = await tabs.blank()
    await page.goto(await link_for(world))

    async def lose_the_answer(route):
        call = route.request
        async with world.http.post(call.url, data=call.post_data, allow_redirects=False) as first:
            assert first.status == 303
        await route.continue_()

    # The gate gets the form twice, and the browser hears only the second answer.
    await page.route("**/login/*", lose_the_answer, times=1)
    await page.get_by_role("button", name="Sign in").dblclick()
    await expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert len(await world.audit("login.started")) == 1


async def test_signing_out_in_one_tab_has_the_others_ask_to_sign_in(world, tabs):
    await world.builder.ask()
    first = await tabs.sign_in()
    others = [await tabs.another(path) for path in ("", "history")]
    await button(first, "Sign out owner").click()
    for page in (first, *others):
        await tabs.hurry()
        await expect(page.get_by_text("To sign in, run")).to_be_visible()
        await expect(page.get_by_text("Nothing is waiting")).to_have_count(0)


@ONLY_ON_A_PHONE
async def test_a_wrong_address_gets_a_page_that_leads_back(world, tabs):
    page = await tabs.sign_in()
    for url in (f"{world.url}/nowhere", f"{tabs.base}batch", f"{tabs.base}requests/7"):
        await page.goto(url)
        await expect(page.get_by_role("alert")).to_have_text("There is no such page.")
    await page.get_by_role("link", name="Go to the inbox").click()
    await expect(page.get_by_text("Nothing is waiting")).to_be_visible()


async def test_the_inbox_works_behind_tls_and_under_a_prefix(blank, tabs, nginx):
    url, gate_port = nginx
    blank.write(base=f'public_url = "{url}"\n{BASE}')
    config = blank.home.config_file
    config.write_text(config.read_text().replace("127.0.0.1:0", f"127.0.0.1:{gate_port}"))
    world = await blank.restart()
    link = (await link_for(world)).replace(world.url, url)
    page = await tabs.sign_in(link=link, ignore_https_errors=True)
    [cookie] = [each for each in await tabs.context.cookies() if each["httpOnly"]]
    assert cookie["secure"] and cookie["path"].startswith("/sayso/inbox/s/")
    request = await world.builder.ask()
    await tabs.press(page, "Approve")
    await expect(said(page)).to_contain_text("Approved by owner")
    assert (await world.builder.get(request))["token"]


@pytest.fixture
def nginx(tmp_path):
    """Behind it, under a prefix, a gate that is yet to start."""
    port, gate_port = free_port(), free_port()
    server_context(tmp_path / "ca.pem")
    (tmp_path / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; events {{}}
        http {{ access_log off; server {{
            listen 127.0.0.1:{port} ssl;
            ssl_certificate server.pem;
            ssl_certificate_key server.pem;
            location /sayso/ {{
                proxy_pass http://127.0.0.1:{gate_port}/;
                proxy_set_header Host $http_host;
            }}
        }} }}""")
    with Process(["nginx", "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]):
        eventually(lambda: listening("127.0.0.1", port))
        yield f"https://127.0.0.1:{port}/sayso", gate_port


async def test_a_trial_has_a_request_waiting_after_the_last_was_denied(tabs, tmp_path):
    home = Saysod(tmp_path / "trial")  # only for a port that is free
    for label, outcome in (("Deny", "Denied"), ("Approve", "Approved")):
        with Process([BIN / "saysod", "trial"], env=home.env) as trial:
            printed = await asyncio.to_thread(_until_the_link, trial.stdout)
            assert "A first request is waiting" in printed
            page = await tabs.sign_in(link=printed.split()[-1])
            await button(page, label).click()
            await expect(said(page)).to_contain_text(outcome)
            await page.close()
            trial.send_signal(signal.SIGTERM)
            await asyncio.to_thread(trial.wait)


def _until_the_link(lines):
    printed = ""
    while not re.search(r"/inbox/login/\S+\n", printed):
        line = lines.readline()
        assert line, printed
        printed += line
    return printed
