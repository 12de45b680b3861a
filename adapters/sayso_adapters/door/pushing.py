"""A git push at the door: what its card is made from."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from sayso_adapters.door.bodies import Body
from sayso_adapters.door.calls import Call
from sayso_adapters.door.errors import TurnedAway
from sayso_adapters.door.git import Ancestry, Push, read_push
from sayso_adapters.door.messages import Headers
from sayso_gate.action import Params
from sayso_gate.errors import Refusal

RESULT = "application/x-git-receive-pack-result"
_SERVICE = "/git-receive-pack"
# The card does not show headers, so only those that git needs go out.
_KEPT = ("content-encoding", "user-agent", "git-protocol", "authorization", "cookie")
# One at a time, so that many pushes take no more disk and memory than one.
_READER = ThreadPoolExecutor(1)
_EARLIER = Ancestry()  # each sandbox has a door process of its own


async def push_in(call: Call, body: Body | None) -> Push | None:
    """None for git's empty probe."""
    return await asyncio.get_running_loop().run_in_executor(_READER, _read, call, body)


def _read(call: Call, body: Body | None) -> Push | None:
    if body is None or call.query or not call.path.endswith(_SERVICE):
        raise TurnedAway(400, "bad_push", "This is not a push as git makes one. Use `git push`.")
    try:
        with body.decoded(call.coding) as plain:
            return read_push(plain.rewound(), _EARLIER)
    except Refusal as refusal:
        raise TurnedAway(400, "bad_push", refusal.detail) from None


def params_of(call: Call, push: Push) -> Params:
    repository = call.plain_path.removesuffix(_SERVICE).strip("/").removesuffix(".git")
    return {"repository": repository, "url": call.url.removesuffix(_SERVICE), **push.params()}


def headers_of(call: Call) -> Headers:
    kept = [header for header in call.headers if header[0] in _KEPT]
    return [*kept, ("content-type", "application/x-git-receive-pack-request"), ("accept", RESULT)]
