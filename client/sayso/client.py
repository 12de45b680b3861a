"""The gate's API as methods. A request is the JSON object that the gate sent."""

import os
import time
from collections.abc import Iterator, Sequence

from sayso.errors import Json
from sayso.light_typing import NamedTuple
from sayso.transport import Reply, Transport, not_a_gate, timestamp
from sayso.wire import quote

POLL_SECONDS = 25  # Under the idle timeout of common proxies.
POLL_GAP = 0.2


class Asked(NamedTuple):
    request: Json
    created: bool
    """False for a joined request: others wait on it too, so it is not this caller's to cancel."""


class Client:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._call = transport.call

    def ask(
        self,
        action: str,
        params: Json,
        reason: str,
        *,
        risk: str | None = None,
        ttl_seconds: int | None = None,
        again: bool = False,
        editable: bool = False,
        session: str | None = None,
        project: str | None = None,
        subagent: str | None = None,
    ) -> Asked:
        options = _without_unset(risk=risk, ttl_seconds=ttl_seconds, again=again, editable=editable)
        body = {"action": action, "params": params, "reason": reason, **options}
        return self._create("requests", body, session=session, project=project, subagent=subagent)

    def question(
        self,
        text: str,
        choices: Sequence[str | Json] = (),
        *,
        multiple: bool = False,
        ttl_seconds: int | None = None,
        **origin: str | None,
    ) -> Asked:
        """`origin` is the session, the project and the subagent, as for `ask`."""
        options = _without_unset(multiple=multiple, ttl_seconds=ttl_seconds)
        return self._create("questions", {"text": text, "choices": choices, **options}, **origin)

    def notify(
        self,
        text: str,
        *,
        reply: bool = False,
        ttl_seconds: int | None = None,
        **origin: str | None,
    ) -> Asked:
        options = _without_unset(reply=reply, ttl_seconds=ttl_seconds)
        return self._create("notices", {"text": text, **options}, **origin)

    def _create(self, collection: str, body: Json, **origin: str | None) -> Asked:
        reply = self._call("POST", f"/v1/{collection}", body | _in_session(origin))
        return Asked(_request(reply), created=reply.status == 201)

    def wait_for_room(self, **ask: object) -> None:
        """Return once an ask that met a limit on cards would get past it."""
        body = _in_session(ask)
        while True:
            soon = time.gmtime(self._transport.now() + 2 * POLL_SECONDS)
            until = time.strftime("%Y-%m-%dT%H:%M:%SZ", soon)
            reply = self._call("POST", "/v1/room", body, until=until, long_poll=POLL_SECONDS)
            if _require_fields(reply.body, "has_room")["has_room"]:
                return
            time.sleep(POLL_GAP)  # A gate that is shutting down answers at once.

    def answer(self, request_id: str, text: str, chosen: Sequence[int] = ()) -> Json:
        body = {"text": text, "chosen": chosen}
        return _request(self._call("POST", f"{_path(request_id)}/answer", body))

    def wait(self, request: Json) -> Json:
        """Return the request once it, and any send, has ended, outlasting restarts of the gate."""
        while until := _open_until(request):
            started = time.monotonic()
            path = f"{_path(request['id'])}?wait={POLL_SECONDS}&delivery=true"
            request = _request(self._call("GET", path, until=until, long_poll=POLL_SECONDS))
            if _open_until(request) and time.monotonic() - started < POLL_GAP:
                time.sleep(POLL_GAP)  # A gate that is shutting down answers at once.
        return request

    def poll(self, request: Json, seconds: int) -> Json:
        """Return the request once it, and any send, has ended, or as it is after `seconds`."""
        path = f"{_path(request['id'])}?wait={seconds}&delivery=true"
        return _request(self._call("GET", path, long_poll=seconds))

    def redeem(self, request: Json, token: str, params: Json) -> Json:
        """Spend the request's token on `params`, which are what is about to be done."""
        body = {"token": token, "action": request["action"], "params": params}
        until = request.get("token_expires_at") or request["expires_at"]
        return _request(self._call("POST", "/v1/redeem", body, until=until))

    def redeem_for(self, os_user: str, token: str, action: str, params: Json) -> Json:
        """Spend a token of the principal with that OS user. It takes cap-redeem."""
        body = {"token": token, "action": action, "params": params, "os_user": os_user}
        return _request(self._call("POST", "/v1/redeem", body))

    def get(self, request_id: str, *, card: bool = False) -> Json:
        return _request(self._call("GET", _path(request_id) + ("?card=true" if card else "")))

    def pending(self) -> Iterator[Json]:
        return self.requests(status="pending")

    def requests(self, **filters: str | None) -> Iterator[Json]:
        """Every such request that the caller may read, newest first, each with its card."""
        query = _without_unset(**filters, card="true")
        while True:
            page = self._call("GET", f"/v1/requests?{_query(query)}").body
            yield from _require_fields(page, "items")["items"]
            if not page.get("next"):
                return
            query["cursor"] = page["next"]

    def decide(
        self,
        request_id: str,
        verdict: str,
        *,
        note: str | None = None,
        digest: str | None = None,
        risk: str | None = None,
        params: Json | None = None,
        grant_seconds: int | None = None,
        offer: str | None = None,
    ) -> Json:
        body = _without_unset(
            verdict=verdict,
            note=note,
            digest=digest,
            risk=risk,
            params=params,
            grant_seconds=grant_seconds,
            offer=offer,
        )
        return _request(self._call("POST", f"{_path(request_id)}/decision", body))

    def decide_all(self, shown: list[Json], verdict: str, *, note: str | None = None) -> Json:
        items = [{field: each[field] for field in ("id", "digest", "risk")} for each in shown]
        return self._items(
            "POST", "/v1/decisions", _without_unset(verdict=verdict, note=note, items=items)
        )

    def grants(self) -> Json:
        return self._items("GET", "/v1/grants")

    def revoke(self, request_id: str) -> Json:
        return self._items("DELETE", f"/v1/grants/{quote(request_id)}")

    def walls(self) -> Json:
        return self._items("GET", "/v1/walls")

    def budgets(self) -> Json:
        return self._items("GET", "/v1/budgets")

    def freeze(self, agent: str | None = None) -> Json:
        return _require_fields(
            self._call("POST", "/v1/freeze", _without_unset(agent=agent)).body, "frozen"
        )

    def thaw(self, agent: str | None = None) -> Json:
        return _require_fields(
            self._call("DELETE", "/v1/freeze", _without_unset(agent=agent)).body, "frozen"
        )

    def sessions(self, **filters: str | None) -> Json:
        query = _query(_without_unset(**filters))
        return self._items("GET", f"/v1/sessions?{query}")

    def stop_session(self, session_id: str) -> Json:
        path = f"{_path(session_id, 'sessions')}/stop"
        return _require_fields(self._call("POST", path).body, "id", "state")

    def report_session(self, session: str, state: str, project: str | None = None) -> None:
        """`state` is working, waiting (for its next instruction) or ended."""
        session = os.environ.get("SAYSO_SESSION") or session
        body = _without_unset(session=session, state=state, project=project)
        self._call("POST", "/v1/sessions/state", body)

    def _items(self, method: str, path: str, body: Json | None = None) -> Json:
        return _require_fields(self._call(method, path, body).body, "items")

    def cancel(self, request_id: str) -> Json:
        return _request(self._call("POST", f"{_path(request_id)}/cancel"))

    def report(
        self,
        request_id: str,
        succeeded: bool,
        *,
        note: str | None = None,
        exit_status: int | None = None,
    ) -> Json:
        status = "succeeded" if succeeded else "failed"
        body = _without_unset(status=status, note=note, exit_status=exit_status)
        return _request(self._call("POST", f"{_path(request_id)}/outcome", body))

    def mark_arrived(self, request_id: str) -> Json:
        return _request(self._call("POST", f"{_path(request_id)}/arrived"))

    def resend(self, request_id: str) -> Json:
        return _request(self._call("POST", f"{_path(request_id)}/resend"))

    def lift(self, request_id: str) -> Json:
        return self._call("DELETE", f"{_path(request_id)}/wall").body

    def messages(self, cursor: str | None = None) -> Json:
        query = _query({"cursor": cursor or "0"})
        return _require_fields(self._call("GET", f"/v1/messages?{query}").body, "items", "next")

    def triage(self) -> Json:
        return _require_fields(self._call("GET", "/v1/triage").body, "items")

    def release(self, message_id: str) -> Json:
        return _require_fields(
            self._call("POST", f"{_path(message_id, 'triage')}/release").body, "id"
        )

    def discard(self, message_id: str) -> Json:
        return _require_fields(self._call("DELETE", _path(message_id, "triage")).body, "id")

    def ask_as_hook(self, **ask: object) -> Json:
        """Ask about a tool call. The gate may inquire about its files instead, or spend its yes."""
        reply = self._call("POST", "/v1/hook/call", _in_session(ask)).body
        if not (reply.get("may_approve") or reply.get("inquiry")):
            _require_fields(reply, "request", "is_new", "is_spent")
        return reply

    def whoami(self) -> Json:
        return _require_fields(self._call("GET", "/v1/whoami").body, "name", "kind", "capabilities")

    def seconds_left(self, request: Json) -> float:
        return max(timestamp(request["expires_at"]) - self._transport.now(), 0)


def _open_until(request: Json) -> str | None:
    if request["status"] == "pending":
        return str(request["expires_at"])
    delivery = request.get("delivery") or {}
    return str(delivery["deadline"]) if delivery.get("status") == "queued" else None


def _path(item_id: str, collection: str = "requests") -> str:
    return f"/v1/{collection}/{quote(item_id)}"


def _query(fields: Json) -> str:
    return "&".join(f"{name}={quote(str(value))}" for name, value in fields.items())


def _without_unset(**fields: object) -> Json:
    return {name: v for name, v in fields.items() if v is not None and v is not False}


def _in_session(fields: Json) -> Json:
    session = os.environ.get("SAYSO_SESSION") or fields.get("session")
    return _without_unset(**fields | {"session": session})


def _request(reply: Reply) -> Json:
    return _require_fields(reply.body, "id", "status", "action", "expires_at")


def _require_fields(body: Json, *fields: str) -> Json:
    # Some other service that answers 200 to everything must never pass for a yes.
    for field in fields:
        if field not in body:
            raise not_a_gate(f"JSON with no `{field}`")
    return body
