import json
import logging
from itertools import count
from urllib.parse import urlencode

import pytest
from hypothesis import strategies as st

from sayso_adapters.discord.buttons import Button, Verb
from sayso_gate.approval.deciding import Verdict
from sayso_gate.approval.phone_buttons import Buttons
from sayso_gate.records import Request
from tests.discord.scene import OWNER
from tests.hostile.fuzzing import JSON, TEXT, altered, for_all, made_of, spliced
from tests.hostile.raw import NO_LIMITS, Clients, head, heard
from tests.support.world import BASE

ASK = {"action": "a", "params": {"a": 1}, "reason": "r", "risk": "low", "ttl_seconds": 60}
AAP = {"tool": "t", "arguments": {}, "timeout": "1m", "server": "s", "context": {}}
BODIES = [
    ("builder", "/v1/requests", ASK),
    ("builder", "/v1/redeem", {"token": "t", "action": "a", "params": {}, "os_user": None}),
    ("builder", "/v1/requests/ID/outcome", {"status": "failed", "note": "n"}),
    ("builder", "/aap/v1/requests", AAP | {"agent_reasoning": "r"}),
    ("owner", "/v1/requests/ID/decision", {"verdict": "approve", "note": "n", "params": None}),
    ("owner", "/v1/decisions", {"verdict": "deny", "items": []}),
]


@pytest.fixture(autouse=True)
def no_error_is_logged(caplog):
    yield
    assert [r.getMessage() for r in caplog.get_records("call") if r.levelno >= logging.ERROR] == []


async def test_no_json_body_gets_a_500(blank):
    world, numbers = await blank.start(NO_LIMITS), count()

    async def check(case):
        (name, path, _), body = case
        number = next(numbers)
        if "ID" in path:
            request = await world.builder.ask(params={"n": number}, editable=True)
            path = path.replace("ID", request["id"])
        answer = await world.callers[name].call(
            "POST", path, body, {"Idempotency-Key": f"{number}"}
        )
        assert answer.status < 500

    await for_all(st.one_of([st.tuples(st.just(b), altered(b[2])) for b in BODIES]), check, 60)


async def test_no_form_or_query_gets_a_500_from_the_inbox(world, inbox):
    await world.reload(NO_LIMITS)
    names = st.sampled_from(["do", "note", "params", "item", "scope", "q", "done", "before"])
    values = TEXT | JSON.map(json.dumps) | st.sampled_from(["approve", "grant 15", "deny"])
    numbers = count()

    async def check(case):
        path, fields = case
        request = await world.builder.ask(params={"n": next(numbers)}, editable=True)
        good = {"csrf": inbox.csrf, "do": "approve", "digest": request["digest"]}
        form = urlencode(good | fields, errors="surrogatepass")
        url = inbox.base + path.replace("ID", request["id"])
        if path in ("", "history"):
            assert (await inbox.load("GET", f"{url}?{form}")).status < 500
        else:
            assert (await inbox.load("POST", url, data=form, allow_redirects=False)).status < 500

    paths = st.sampled_from(["requests/ID", "batch", "thaw", "lift/ID", "", "history"])
    await for_all(st.tuples(paths, st.dictionaries(names, values, max_size=3)), check, 25)


async def test_no_request_line_or_header_gets_a_500(blank):
    names = ["Host", "Origin", "Cookie", "Authorization", "Idempotency-Key", "Range", "Expect"]
    paths = ["/", "/inbox/static/inbox.js", f"/inbox/s/{'a' * 22}/", "/v1/requests?limit=", "http:"]
    text = made_of("localhost:", ":", "99999", "[", "]", "//", "%", "=", ";", "bytes=", "-", "@")
    world = await blank.start(NO_LIMITS, f'public_url = "https://example.org"\n{BASE}')

    async def check(case):
        path, suffix, name, value = case
        call = head("GET", path + suffix, world.owner.key).replace(name.encode(), b"X")
        with Clients(world.url) as clients:
            answer = await heard(
                await clients.send(call[:-2] + f"{name}: {value}\r\n\r\n".encode())
            )
        assert answer[9:10] in (b"2", b"4")

    case = st.tuples(st.sampled_from(paths), st.just("") | text, st.sampled_from(names), text)
    await for_all(case, check, 40)


async def test_no_signed_interaction_gets_a_500(scene):
    request, card = await scene.ask(editable=True)
    press, numbers = scene.discord.pressing(card, "Approve", OWNER).payload, count()
    press["message"] = {"id": press["message"]["id"], "flags": 64, "components": []}
    buttons = st.builds(
        Button,
        st.sampled_from(Verb),
        st.just(request["id"]) | TEXT,
        st.just(request["digest"]),
        st.integers(),
    )
    typed = st.lists(st.fixed_dictionaries({"component": st.fixed_dictionaries({"value": TEXT})}))
    data = st.fixed_dictionaries(
        {"custom_id": buttons.map(lambda b: b.custom_id), "components": typed}
    )
    pressed = st.fixed_dictionaries({"data": data, "type": st.sampled_from([2, 3, 5])})

    async def check(payload):
        body = json.dumps(payload | {"id": str(next(numbers))}).encode()
        assert (await scene.discord.send(body, scene.discord.sign(body)))[0] in (200, 400)

    await for_all(altered(press) | pressed.map(lambda change: press | change), check, 30)


async def test_no_altered_phone_secret_decides(world):
    asked, buttons = await world.builder.ask(), Buttons(world.service.gate, "ntfy")
    request = await world.service.store.state.get(Request, asked["id"])
    secret = buttons.secret(request, "owner", Verdict.APPROVE)

    async def check(offered):
        assert await buttons.press("owner", offered) is None

    pieces = TEXT | st.text("0123456789abcdef", max_size=8)
    await for_all(spliced(secret, pieces).filter(lambda each: each != secret), check, 40)
    assert (await buttons.press("owner", secret)).card.request.status == "approved"
