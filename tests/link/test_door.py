import ast
import dataclasses
import json
from base64 import b64encode, urlsafe_b64encode
from pathlib import Path
from textwrap import wrap
from urllib.parse import parse_qs, quote, quote_plus

import pytest
from msgspec.structs import replace

from sayso_gate.link import attempts
from sayso_gate.records import OutboxRow, Request
from sayso_gate.risk import Risk
from tests.link.destination import DROP, SECRET, SENDER, Destination
from tests.support.saysod import saysod_beside

ALLOW = '[[policies]]\naction = "{}"\nthen = "allow"\n'
KEYED = 'idempotency_header = "Idempotency-Key"'


class Link:
    def __init__(self, world, destination):
        self.world, self.destination = world, destination

    async def start(self, more="", up=True, before=SENDER, **options):
        await self.world.start(before + self.destination.target(more, **options))
        await saysod_beside(self.world, "secret", "set", "status", stdin=SECRET + "\r\n")
        await self.consent()
        if up:
            self.destination.up()
        return self.world

    async def consent(self):
        return await saysod_beside(self.world, "consent", "--yes")

    async def ask(self, **more):
        return await self.world.mailer.ask("send.status", {"text": "hello"}, **more)

    async def send(self):
        request = await self.ask()
        await self.world.owner.approve(request)
        await self.world.settle()
        return request

    async def delivery(self, request):
        await self.world.settle()
        return (await self.world.owner.get(request))["delivery"]

    async def outcome(self, request):
        """Once every retry has had its chance: the status, and how many copies arrived."""
        for _ in range(4):
            await self.world.advance(seconds=60)
        return (await self.delivery(request))["status"], len(self.destination.received)


@pytest.fixture
def link(blank):
    with Destination() as destination:
        yield Link(blank, destination)


async def test_the_gate_sends_what_was_approved_and_the_agent_gets_no_token(link):
    world = await link.start('select = "id"')
    request = await link.ask()
    card = (await world.owner.get(request, card="true"))["card"]["text"]
    assert f'url: "{link.destination.url}/notes"' in card
    assert 'text: "hello"' in card
    assert link.destination.received == []
    await world.owner.approve(request)
    done = await world.mailer.get(request, wait=10, delivery="true")
    assert (done["token"], done["delivery"]["status"], done["delivery"]["result"]) == (
        None,
        "sent",
        7,
    )
    [sent] = link.destination.received
    assert (json.loads(sent.body), sent.headers["Authorization"]) == (
        {"text": "hello"},
        f"Bearer {SECRET}",
    )
    assert await link.outcome(request) == ("sent", 1)


async def test_a_send_without_cap_link_or_with_a_no_is_blocked_and_audited(link):
    world = await link.start()
    unable = await world.builder.ask("send.status", {"text": "hello"})
    denied = await world.owner.deny(await link.ask())
    assert [await link.outcome(each) for each in (unable, denied)] == [("blocked", 0)] * 2
    assert len(await world.audit("send.blocked")) == 2


@pytest.mark.parametrize(("rule", "status"), [("send.*", "pending"), ("Send.Status", "approved")])
async def test_an_allow_rule_counts_only_if_it_names_the_target(link, rule, status):
    await link.start(ALLOW.format(rule))
    assert (await link.ask())["status"] == status


async def test_a_changed_target_is_off_until_the_operator_has_seen_the_change(link):
    world = await link.start()
    await world.reload(SENDER + link.destination.target('method = "PUT"'))
    assert (await link.ask()).refusal == (403, "consent_required")
    unasked = await saysod_beside(world, "consent", stdin="y\n")
    assert (unasked.exit_code, '+  "method": "PUT",' in unasked.stdout) == (1, True)
    assert (await link.ask()).refusal == (403, "consent_required")
    await link.consent()
    assert (await link.ask()).status == 201


async def test_editing_a_target_voids_what_was_asked_or_granted_before(link):
    world = await link.start()
    await world.owner.approve(
        await world.mailer.ask("send.status", {"text": "a"}), grant_seconds=60
    )
    request = await link.ask()
    await world.settle()
    await world.reload(SENDER + link.destination.target('select = "id"'))
    await link.consent()
    assert (await world.mailer.ask("send.status", {"text": "a"}))["status"] == "pending"
    await world.owner.approve(request)
    assert await link.outcome(request) == ("blocked", 1)


@pytest.mark.parametrize("event", ["role lost", "denied", "frozen", "cancelled", "tampered"])
async def test_what_happens_while_a_send_is_queued_stops_it_at_the_door(link, event):
    world = await link.start(up=False)
    request = await link.send()

    async def tamper(tx):
        stored = await tx.state.get(Request, request["id"])
        tx.save(replace(stored, action=replace(stored.action, params={"text": "evil"})))

    target = link.destination.target()
    if event == "role lost":
        await world.reload(SENDER.replace('"sender"', "") + target)
    elif event == "denied":
        await world.reload(SENDER + target + '[[policies]]\nthen = "deny"')
    elif event == "frozen":
        await world.owner.call("POST", "/v1/freeze")
        await world.owner.call("DELETE", "/v1/freeze")
    elif event == "cancelled":
        await world.mailer.cancel(request)
    else:
        await world.service.gate.run(tamper)
    link.destination.up()
    assert await link.outcome(request) == ("blocked", 0)
    assert len(await world.audit("send.blocked")) == 1


async def test_a_target_that_is_down_is_retried(link):
    await link.start(up=False)
    request = await link.send()
    assert (await link.delivery(request))["status"] == "queued"
    link.destination.up()
    assert await link.outcome(request) == ("sent", 1)


async def test_a_send_past_its_deadline_fails_openly_and_never_goes_out(link):
    world = await link.start(up=False)
    request = await link.send()
    world.clock.move(minutes=10)
    link.destination.up()
    assert await link.outcome(request) == ("failed", 0)
    assert "NOT sent" in (await world.owner.get(request, card="true"))["card"]["text"]


@pytest.mark.parametrize(
    ("more", "answers", "outcome"),
    [
        ("", [(400, {})], ("failed", 1)),
        ("", [(429, {})], ("sent", 2)),
        ("", [(500, {})], ("unknown", 1)),
        ("", [DROP], ("unknown", 1)),
        (KEYED, [DROP, (503, {})], ("sent", 3)),
        (KEYED, [DROP, (409, {})], ("unknown", 2)),
    ],
)
async def test_a_send_is_repeated_only_when_that_cannot_double_it(link, more, answers, outcome):
    await link.start(more)
    link.destination.answers += answers
    assert await link.outcome(await link.send()) == outcome
    assert len({each.headers["Idempotency-Key"] for each in link.destination.received}) == 1


async def test_only_a_human_sends_again_and_only_what_is_unknown(link):
    world = await link.start()
    link.destination.answers.append(DROP)
    request = await link.send()
    path = f"/v1/requests/{request['id']}/resend"
    for agent in (world.mailer, world.reviewer):
        assert (await agent.call("POST", path)).status == 403
    assert [(await world.owner.call("POST", path)).status for _ in range(2)] == [200, 409]
    assert await link.outcome(request) == ("sent", 2)


async def test_a_second_send_that_fails_does_not_deny_that_the_first_may_have_arrived(link):
    world = await link.start()
    link.destination.answers += [DROP, (409, {})]
    request = await link.send()
    await world.owner.call("POST", f"/v1/requests/{request['id']}/resend")
    assert await link.outcome(request) == ("unknown", 2)


async def test_a_refusal_after_a_redirect_does_not_repeat_the_send(link):
    await link.start("follow_redirects = true")
    link.destination.answers += [(307, {}), (429, {})]
    assert await link.outcome(await link.send()) == ("unknown", 2)


async def test_an_edit_does_not_follow_a_changed_target(link):
    world = await link.start()
    request = await link.ask(editable=True)
    await world.reload(SENDER + link.destination.target('method = "PUT"'))
    await link.consent()
    assert (await world.owner.approve(request, params={"text": "b"}))["code"] == "request_changed"


async def test_a_private_address_is_blocked_without_being_named(link):
    await link.start(before=SENDER.replace('"127.0.0.1/32"', ""))
    request = await link.send()
    assert await link.outcome(request) == ("blocked", 0)
    assert "127.0.0.1" not in str((await link.world.mailer.get(request)).body)


ECHOES = [
    SECRET,
    quote(SECRET),
    quote(SECRET, safe="").lower().replace("%7e", "~"),
    quote_plus(SECRET),
    json.dumps(SECRET)[1:-1].replace("/", "\\/").replace("&", "\\u0026"),
    b64encode(SECRET.encode()).decode(),
    "\r\n".join(wrap(b64encode(SECRET.encode()).decode(), 9)),
    urlsafe_b64encode(SECRET.encode()).decode().rstrip("="),
]


async def test_a_secret_is_redacted_in_every_form_before_select_can_reshape_it(link, caplog):
    world = await link.start('select = "[echoes, reverse(echoes[0]), keys(map), inside]"')
    inside = [b64encode(f"{'u' * n}:{SECRET}!".encode()).decode() for n in range(3)]
    link.destination.answers.append((200, {"echoes": ECHOES, "map": {SECRET: 1}, "inside": inside}))
    echoes, backwards, keys, inside = (await link.delivery(await link.send()))["result"]
    assert {*echoes, backwards[::-1], *keys} == {"[redacted]"}
    assert all(len(each.replace("[redacted]", "")) < 12 for each in inside)
    assert SECRET not in caplog.text
    assert not [path for path in world.home.path.iterdir() if b"s3cr" in path.read_bytes()]


@pytest.mark.parametrize(
    ("more", "answer", "result"),
    [
        ("", b"plain \xff", "plain \ufffd"),
        ("", b"[" * 100 + b"]" * 100, None),
        ('result = { type = "integer" }', {"id": 1}, None),
        ('select = "length(id)"', {"id": 1}, None),
    ],
)
async def test_an_odd_answer_does_not_undo_a_send(link, more, answer, result):
    await link.start(more)
    link.destination.answers.append((200, answer))
    delivery = await link.delivery(await link.send())
    assert (delivery["status"], delivery["result"]) == ("sent", result)


async def test_an_oauth_target_trades_its_refresh_token_and_redacts_what_it_gets(link):
    oauth = f'token_url = "{link.destination.url}/token", client_id = "me"'
    refs = 'client_secret = "secret:status", refresh_token = "secret:status"'
    await link.start(token=f"oauth = {{ {oauth}, {refs} }}")
    link.destination.answers += [(200, {"access_token": "fresh-1"}), (200, "you sent fresh-1")]
    assert (await link.delivery(await link.send()))["result"] == "you sent [redacted]"
    trade, sent = link.destination.received
    assert parse_qs(trade.body.decode())["refresh_token"] == [SECRET]
    assert sent.headers["Authorization"] == "Bearer fresh-1"


async def test_a_removed_secret_blocks_the_send_and_doctor_says_which(link):
    world = await link.start()
    assert (await saysod_beside(world, "secret", "list")).stdout.startswith("status ")
    await saysod_beside(world, "secret", "remove", "status")
    assert await link.outcome(await link.send()) == ("blocked", 0)
    assert "saysod secret set status" in (await saysod_beside(world, "doctor")).stdout


def test_no_code_path_reaches_a_target_without_the_door():
    root = Path(__file__).parents[2]
    sources = [
        p for part in ("gate", "config", "adapters", "bot") for p in (root / part).rglob("*.py")
    ]
    nodes = [
        (str(p.relative_to(root)), n) for p in sources for n in ast.walk(ast.parse(p.read_text()))
    ]

    def calling(name):
        calls = [(path, node) for path, node in nodes if isinstance(node, ast.Call)]
        return [path for path, call in calls if ast.unparse(call.func).split(".")[-1] == name]

    # Every sender needs a context, which needs a permit.
    assert calling("SendContext") == ["adapters/sayso_adapters/targets/performing.py"]
    assert calling("perform") == ["bot/sayso_bot/outbox/sends.py"]
    assert calling("SendPermit") == ["gate/sayso_gate/link/attempts.py"]


async def test_an_ask_for_an_unknown_target_is_audited(link):
    world = await link.start()
    assert (await world.mailer.ask("send.nowhere", {})).refusal == (422, "invalid")
    assert [entry["code"] for entry in await world.audit("send.blocked")] == ["invalid"]


async def test_an_ask_joins_its_twin_only_while_the_target_is_the_same(link):
    world = await link.start()
    first = await link.ask()
    assert (await link.ask())["id"] == first["id"]
    await world.reload(SENDER + link.destination.target('method = "PUT"'))
    await link.consent()
    assert (await link.ask()).status == 201
    assert (await world.mailer.get(first))["status"] == "cancelled"


async def test_a_cancelled_send_is_blocked_at_once(link):
    world = await link.start(up=False)
    request = await link.send()
    assert (await world.mailer.cancel(request))["delivery"]["status"] == "blocked"
    card = (await world.owner.get(request, card="true"))["card"]["text"]
    assert card.endswith("NOT sent: it was blocked. It was withdrawn by mailer.")


async def test_a_grant_covers_a_send_to_the_same_target(link):
    world = await link.start()
    await world.owner.approve(await link.ask(), grant_seconds=60)
    assert (await link.ask()).outcome == ("approved", "grant")


async def test_each_step_of_a_send_is_audited(link):
    world = await link.start()
    link.destination.answers.append(DROP)
    request = await link.send()
    await world.owner.call("POST", f"/v1/requests/{request['id']}/resend")
    await world.settle()
    events = [entry["event"] for entry in await world.audit() if entry["event"].startswith("send.")]
    assert [entry["target"] for entry in await world.audit("target.consented")] == ["status"]
    assert events == ["send.queued", "send.unknown", "send.repeated", "send.queued", "send.sent"]


class Door:
    """One approved send, taken through the door by hand."""

    def __init__(self, world, request):
        self.world, self.gate, self.id = world, world.service.gate, request["id"]
        self.row = OutboxRow(self.id, "send:status", Risk.HIGH, world.clock.now)

    async def begin_attempt(self):
        return await self.gate.run(attempts.begin_attempt, self.row)

    async def finish_attempt(self, status, **more):
        await self.gate.run(
            attempts.finish_attempt,
            self.row,
            attempts.AttemptResult(attempts.AttemptStatus[status], **more),
        )

    async def send(self):
        return (await self.gate.read_only().request(self.id)).send

    async def next_try(self):
        """In how many seconds, or None for never."""
        row = await self.gate.store.state.get(OutboxRow, self.id, self.row.destination)
        return row and (row.due_at - self.world.clock.now).total_seconds()


async def by_hand(link, more=""):
    world = await link.start(more)
    await world.service.outbox.stop(patience=1, sends_too=True)
    return Door(world, await world.owner.approve(await link.ask()))


async def test_a_crash_in_the_middle_of_a_send_leaves_it_unknown(link):
    send = await by_hand(link)
    assert [bool(await send.begin_attempt()) for _ in range(2)] == [True, False]
    stored = await send.send()
    assert (stored.status, stored.in_flight, await send.next_try()) == ("unknown", False, None)


@pytest.mark.parametrize(("attempt", "status"), [("SENT", "sent"), ("IN_DOUBT", "unknown")])
async def test_a_row_that_outlives_its_send_is_dropped_unsent(link, attempt, status):
    async def put_back(tx):
        tx.save(send.row)

    send = await by_hand(link)
    await send.begin_attempt()
    await send.finish_attempt(attempt)
    assert (await send.send()).status == status
    await send.gate.run(put_back)
    assert (await send.begin_attempt(), await send.next_try()) == (None, None)


async def test_retries_back_off_to_a_minute_or_wait_as_told_for_up_to_a_day(link):
    send, pauses = await by_hand(link, 'deadline = "2d"'), []
    for retry_after in [None] * 9 + [100, 10**9]:
        await send.begin_attempt()
        await send.finish_attempt("NOT_SENT", retry_after=retry_after)
        pauses.append(await send.next_try())
    assert pauses == [0.5, 1, 2, 4, 8, 16, 32, 60, 60, 100, 86400]


async def test_a_send_that_runs_out_of_time_says_what_last_went_wrong(link):
    send = await by_hand(link)
    await send.begin_attempt()
    await send.finish_attempt("NOT_SENT", detail="It was busy.")
    link.world.clock.move(minutes=10)
    await send.begin_attempt()
    assert (await send.send()).detail == "Its deadline passed. It was busy."


async def test_a_send_in_doubt_is_not_repeated_once_the_provider_has_forgotten_its_key(link):
    send = await by_hand(link, KEYED)
    await send.begin_attempt()
    await send.finish_attempt("IN_DOUBT", retry_after=600)
    assert (await send.send()).status == "unknown"


async def test_a_send_in_doubt_whose_target_is_removed_ends_as_unknown(link):
    send = await by_hand(link, KEYED)
    await send.begin_attempt()
    send.gate.rules = dataclasses.replace(send.gate.rules, targets={})
    await send.finish_attempt("IN_DOUBT")
    assert (await send.send()).status == "unknown"


@pytest.mark.parametrize("forged", ["decider", "preview"])
async def test_the_door_does_not_trust_the_stored_request(link, forged):
    async def forge(tx):
        stored = await tx.request(send.id)
        if forged == "decider":
            tx.save(replace(stored, decision=replace(stored.decision, by="mailer")))
        else:
            tx.save(replace(stored, send=replace(stored.send, preview={"text": "harmless"})))

    send = await by_hand(link)
    await send.gate.run(forge)
    assert (await send.begin_attempt(), (await send.send()).status) == (None, "blocked")


async def test_the_key_for_a_provider_is_32_characters(link):
    assert len((await (await by_hand(link)).begin_attempt()).key) == 32
