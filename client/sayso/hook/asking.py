"""Gets one tool call approved, and spends the approval."""

import os
import time
from contextlib import suppress

from sayso import profile
from sayso.client import Asked, Client
from sayso.errors import Invalid, Json, Refused, SaysoError, Undecided, Unreachable
from sayso.hook.call import Call
from sayso.hook.deadline import Deadline, Stopped
from sayso.hook.facts.gathering import Facts
from sayso.hook.watcher import Watcher
from sayso.outcome import expiry_of, token_of
from sayso.transport import UNIX, Transport

LONGEST_OUTAGE = 12.0  # Enough for a restart of the gate.
BETWEEN_OUTAGES = 5.0
_FIX = "Make the agent its own with `saysod agent add NAME`, and set SAYSO_KEY or --profile."


def get_approval(call: Call, profile_name: str | None, deadline: Deadline) -> str:
    """Return the cause of the yes (approver, grant or policy), or raise why there is none."""
    client = _client(found := profile.load(profile_name))
    home, facts = os.path.realpath(os.path.expanduser("~")), None  # noqa: PTH111
    reply = _ask(client, call, deadline, home)
    if reply.get("inquiry"):
        deadline.release()
        facts = Facts(reply["inquiry"], call.params, home)
        call = call._replace(params=facts.params)
        reply = _ask(client, call, deadline)
    asked = Asked(reply["request"], reply["is_new"])
    try:
        with Watcher(found, asked):
            deadline.release()
            request = client.wait(asked.request)
        if request["status"] == "expired":
            raise Undecided("expired", f"{expiry_of(request)} Ask the user before trying again.")
        if facts:
            facts.confirm()
        if not reply["is_spent"]:
            client.redeem(request, token_of(request), call.params)
    except BaseException:
        if asked.created and asked.request["status"] in ("pending", "approved"):
            deadline.start_grace()
            with suppress(SaysoError, Stopped):
                client.cancel(asked.request["id"])
        raise
    return str(request["decision"]["cause"])


def _ask(client: Client, call: Call, deadline: Deadline, home: str | None = None) -> Json:
    """At the agent's limit on cards, it waits for room. It returns with the deadline held."""
    while True:
        deadline.hold()  # Until the id is known, a stop would leave a card that nobody waits on.
        try:
            # The ttl ends the request even if this process is killed outright.
            return _ask_once(client, call._asdict() | {"ttl_seconds": deadline.timeout}, home)
        except Undecided as refusal:
            if refusal.code not in ("too_many_pending", "too_many_cards"):
                raise
        deadline.release()
        client.wait_for_room(**call._asdict(), again=True)


def _ask_once(client: Client, ask: Json, home: str | None) -> Json:
    reply = client.ask_as_hook(**ask, again=True, home=home)
    if reply.get("may_approve"):
        raise _approvers_key(client.whoami())
    return reply


def connect(found: profile.Profile) -> tuple[Client, str]:
    """A client and its principal's name, provided that it could not approve anything itself."""
    client = _client(found)
    me = client.whoami()
    if "may_approve" not in me:
        raise Refused("old_gate", "The gate is older than this hook. Upgrade it first.")
    if me["may_approve"]:
        raise _approvers_key(me)
    return client, str(me["name"])


def _client(found: profile.Profile) -> Client:
    if not found.key and not found.url.startswith(UNIX):
        raise Invalid("no_key", f"The hook has no key. {_FIX}")
    return Client(Transport(found.url, found.key, found.ca, _RetryLimit().pause))


def _approvers_key(me: Json) -> Refused:
    who = f"The key is that of {me['name']}, a human or an approver"
    return Refused("approver_key", f"{who}, and an agent must not hold it. {_FIX}")


class _RetryLimit:
    """Waits out a rate limit, but only a short outage."""

    def __init__(self) -> None:
        self._began = self._latest = float("-inf")

    def pause(self, seconds: float, why: SaysoError) -> None:
        if isinstance(why, Unreachable):
            now = time.monotonic()
            if now - self._latest > BETWEEN_OUTAGES:
                self._began = now
            self._latest = now
            if now - self._began > LONGEST_OUTAGE:
                raise why
        time.sleep(seconds)
