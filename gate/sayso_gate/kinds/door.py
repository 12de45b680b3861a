"""What programs do at the door. Only the door makes these, and only the door spends their yes."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from ipaddress import ip_address

from sayso_gate.action import ATTEMPT, Action, Params
from sayso_gate.cards.description import Description
from sayso_gate.cards.story import Story, Tone
from sayso_gate.cards.text import visible
from sayso_gate.cards.writer import BodyWriter
from sayso_gate.kinds import door_offers
from sayso_gate.kinds.plain import Demands, RequestKind
from sayso_gate.link.consent import open_sites
from sayso_gate.offer import Draft
from sayso_gate.permission import LINK
from sayso_gate.policy import Policy
from sayso_gate.records import Request, Session
from sayso_gate.site import CONNECT, READ, WEB_SEARCH, WRITE, host_and_port
from sayso_gate.target import Target
from sayso_gate.transaction import Transaction

# The end of its session withdraws a yes long before this.
_DEMANDS = Demands(frozenset({LINK}), usual_token_ttl=timedelta(days=30))
# Each of these, with a short value, says nothing of what a call does.
_ROUTINE_HEADERS = ("accept", "accept-encoding", "accept-language", "content-type", "user-agent")
_LONGEST_ROUTINE = 200
_PLAIN_TYPE = re.compile(r'[\w.+/-]+(?:; ?(?:charset="?utf-8"?|boundary="?\*"?))?', re.IGNORECASE)


def place_of(action: Action) -> str:
    return host_and_port(action.params.get("host", ""), action.params.get("port", 0))


def shown_place(action: Action) -> str:
    return visible(place_of(action).removesuffix(":443"))


async def is_listed(tx: Transaction, session: Session, action: Action) -> bool:
    sites = await open_sites(tx, session.agent)
    return place_of(action) in (*session.model_hosts, *(h for site in sites for h in site.hosts))


class DoorKind(RequestKind):
    can_be_edited = False
    yields_token = False

    def demands(self, action: Action) -> Demands:
        return _DEMANDS

    def why_allow_falls_short(
        self, action: Action, allow: Policy, targets: Mapping[str, Target]
    ) -> str | None:
        if allow.names_exactly(action) and allow.tests("host"):
            return None
        return "an allow at the door must name its action exactly, and test `host`"

    def denial_subject(self, action: Action) -> str:
        return f"host {action.params.get('host')}"

    def denial_reach(self, action: Action) -> str:
        return f"every card for {visible(action.params.get('host', 'that host'))}"

    def topics(self, action: Action) -> set[str]:
        return {self.denial_subject(action)}

    def describe(self, action: Action, writer: BodyWriter) -> Description:
        if "host" not in action.params:  # erased
            return super().describe(action, writer)
        described = self.describe_call(action, writer)
        token = ["It goes with the token that sayso holds."] * ("with_token" in action.params)
        warnings = [*described.warnings, *_about_host(action)]
        return described._replace(warnings=warnings, remarks=[*described.remarks, *token])

    def describe_call(self, action: Action, writer: BodyWriter) -> Description:
        return super().describe(action, writer)

    def what_followed(self, request: Request, now: datetime) -> Story:
        if report := request.report:
            tone, label = (Tone.GOOD, "sent") if report.succeeded else (Tone.BAD, "failed")
            return Story(tone, label, f"It went out. {report.note or ''}".strip())
        if request.redeemed_at:
            return Story(Tone.UNSURE, "outcome unknown", "It went out, and no answer has come.")
        if request.is_spendable(now):
            return Story(Tone.WAITING, "approved", "It goes out if the program waits or retries.")
        return super().what_followed(request, now)


class ReadKind(DoorKind):
    names = READ

    def offers(self, action: Action) -> Iterable[Draft]:
        return door_offers.for_read(place_of(action))

    def is_worth_repeating(self, action: Action) -> bool:
        return False  # a plain yes already lasts for the session

    async def is_free_in(self, tx: Transaction, session: Session, action: Action) -> bool:
        return await is_listed(tx, session, action)

    def describe_call(self, action: Action, writer: BodyWriter) -> Description:
        place = shown_place(action)
        first = action.params.get(ATTEMPT, {}).get("url", "")
        lines = [
            f"Every read from {place}, until this session ends.",
            f"First: {writer.line(first)}",
        ]
        return Description("read", place, lines, ["A read can carry data out in its URL."])

    def what_followed(self, request: Request, now: datetime) -> Story:
        ending = request.withdrawal or "The approval has run out."
        return Story(Tone.GOOD, "approved", "" if request.is_spendable(now) else ending)


class WriteKind(DoorKind):
    names = WRITE

    def offers(self, action: Action) -> Iterable[Draft]:
        return door_offers.for_write(place_of(action), action.params)

    def is_worth_repeating(self, action: Action) -> bool:
        return action.params.get("why") != WEB_SEARCH  # no two calls to a model are the same

    def why_allow_falls_short(
        self, action: Action, allow: Policy, targets: Mapping[str, Target]
    ) -> str | None:
        params = action.params
        if not params["url"].partition("?")[0].endswith(params["path"]) or "//" in params["path"]:
            return "its path has escapes or an empty segment, which servers read in several ways"
        return super().why_allow_falls_short(action, allow, targets) or params.get("why")

    def describe_call(self, action: Action, writer: BodyWriter) -> Description:
        params = action.params
        warnings = [params["why"]] if "why" in params else []
        if params["method"] == "DELETE":
            warnings.append("Deletes.")
        if "unseen" in params:
            warnings.append(f"{params['unseen']:,} bytes of its body cannot be shown.")
        subject = writer.gist(f"{shown_place(action)}{params['path']}")
        return Description(
            params["method"], subject, _lines(params, writer), warnings, _routine(params)
        )


class ConnectKind(DoorKind):
    names = CONNECT

    def describe_call(self, action: Action, writer: BodyWriter) -> Description:
        params, place = action.params, visible(place_of(action))
        warnings = ["sayso cannot see inside this connection."]
        if "url" in params:
            return Description("connect", place, _lines(params, writer), warnings, _routine(params))
        return Description("connect", place, [f"One connection to {place}."], warnings)


def _about_host(action: Action) -> Iterator[str]:
    host = action.params["host"]
    if action.params.get("unlisted"):
        yield "This host is not one of your sites."
    with suppress(ValueError):
        ip_address(host)
        yield "The host is a bare address."
    if "xn--" in host:
        yield "The host's name has letters that may look like others."
    if action.name != READ and action.params.get("url", "").startswith("http:"):
        yield "It goes without TLS."


def _is_routine(name: str, value: str) -> bool:
    if name == "content-type" and not _PLAIN_TYPE.fullmatch(value):
        return False
    return name in _ROUTINE_HEADERS and len(value) <= _LONGEST_ROUTINE


def _lines(params: Params, writer: BodyWriter) -> Iterator[str]:
    yield f"{params['method']} {writer.line(params['url'])}"
    media_type = params["headers"].get("content-type", "").lower()
    if isinstance(params.get("body"), dict) and "json" not in media_type:
        yield "as a form"  # which would otherwise read just like JSON
    headers = params["headers"] | params[ATTEMPT]["headers"]
    unusual = {name: value for name, value in headers.items() if not _is_routine(name, value)}
    shown = {key: params[key] for key in ("upgrade", "body", "parts") if key in params}
    yield from writer.values(shown | ({"headers": unusual} if unusual else {}))


def _routine(params: Params) -> str:
    headers = [name for name, value in params["headers"].items() if _is_routine(name, value)]
    size = [f"{params['size']:,} bytes, sha256 {params['sha256'][:12]}"] if "size" in params else []
    return "; ".join([*size, *([f"the headers {', '.join(headers)}"] if headers else [])])
