"""What the simulated Discord remembers: messages, nonces and allowances."""

import itertools
from dataclasses import dataclass, field

from tests.support.discord import limits
from tests.support.discord.limits import Refused

APPLICATION = "900000000000000001"
GUILD = "900000000000000002"
CHANNEL = "900000000000000003"
TOKEN = "simulated.bot.token"
NONCE_WINDOW = 120
VIEW_CHANNEL, CREATE_THREADS, SEND_IN_THREADS = 1 << 10, 1 << 35, 1 << 38
_EPOCH_MS = 1420070400000


def user(user_id):
    return {"id": user_id, "username": f"user{user_id}", "discriminator": "0", "avatar": None}


@dataclass(eq=False)
class Message:
    id: str
    channel: str
    body: dict
    author: str = APPLICATION
    pinged: set = field(default_factory=set)
    deleted: bool = False
    edited: bool = False

    @property
    def text(self):
        return self.body.get("content") or ""

    @property
    def buttons(self):
        """The custom id of each button, by label."""
        return {button["label"]: button["custom_id"] for button in limits.buttons(self.body)}

    @property
    def private(self):
        return bool(self.body.get("flags", 0) & limits.EPHEMERAL)

    @property
    def silent(self):
        return bool(self.body.get("flags", 0) & limits.SILENT)

    def edit(self, body):
        limits.check_message(body)
        fixed = self.body.get("flags", 0) & (limits.EPHEMERAL | limits.SILENT)
        self.body, self.edited = self.body | body, True
        self.body["flags"] = self.body.get("flags", 0) | fixed

    def payload(self):
        # Without a privileged intent, a bot reads only its own text and what mentions it.
        readable = self.author == APPLICATION or f"<@{APPLICATION}>" in self.text
        return {
            "id": self.id,
            "channel_id": self.channel,
            "type": 0,
            "author": user(self.author),
            "content": self.text if readable else "",
            "edited_timestamp": "2030-01-01T00:00:00Z" if self.edited else None,
            "components": self.body.get("components") or [],
            "flags": self.body.get("flags", 0),
        }


class State:
    def __init__(self, clock):
        self.clock = clock
        self.channels = {CHANNEL: "approvals"}  # private, with the bot in them, unless listed below
        self.public_channels = set()
        self.closed_channels = set()  # private, and the bot is not in them
        self.threads = {}  # id -> the id of its channel
        self.thread_names = {}  # of those that were started from a message
        self.archived, self.locked = set(), set()  # threads
        # That the invite gave, beyond viewing and writing in channels.
        self.permissions = CREATE_THREADS | SEND_IN_THREADS
        self.dms = {}  # channel id -> user id
        self.closed_dms = set()
        self.can_read_history = True
        self.posted = []  # every message ever, deleted and private ones too
        self.commands = {}
        self.rate_limit = None  # (calls, seconds), for each channel and method
        self._nonces = {}
        self._windows = {}
        self._counter = itertools.count()

    def now(self):
        return self.clock().timestamp()

    def snowflake(self):
        return str((int(self.now() * 1000) - _EPOCH_MS << 22) + next(self._counter))

    def dm_channel(self, user_id):
        channel = f"7{user_id}"
        self.dms[channel] = user_id
        return channel

    def messages(self, channel=CHANNEL):
        """What a reader of the channel sees, oldest first."""
        return [m for m in self.posted if m.channel == channel and not (m.deleted or m.private)]

    def require_channel(self, channel):
        channel = self.threads.get(channel, channel)
        if channel not in self.channels and channel not in self.dms:
            raise Refused(404, 10003, "Unknown Channel")
        if channel in self.closed_channels:
            raise Refused(403, 50001, "Missing Access")

    def start_thread(self, channel, message_id, name):
        limits.fits(name, 100, "name", least=1)
        self.find(channel, message_id)
        if channel not in self.channels:
            raise Refused(400, 50024, "Cannot execute action on this channel type")
        if not self.permissions & CREATE_THREADS:
            raise Refused(403, 50013, "Missing Permissions")
        if message_id in self.threads:
            raise Refused(400, 160004, "A thread has already been created for this message")
        self.threads[message_id], self.thread_names[message_id] = channel, name

    def require_unlocked(self, channel):
        if channel in self.locked:
            raise Refused(403, 160005, "Thread is locked")

    def find(self, channel, message_id):
        self.require_channel(channel)
        for message in self.messages(channel):
            if message.id == message_id:
                return message
        raise Refused(404, 10008, "Unknown Message")

    def create(self, channel, body, author=APPLICATION):
        limits.check_message(body)
        if not (body.get("content") or body.get("embeds") or body.get("components")):
            raise Refused(400, 50006, "Cannot send an empty message")
        message = Message(self.snowflake(), channel, body, author, limits.pinged(body))
        self.posted.append(message)
        return message

    def post(self, channel, body):
        self.require_channel(channel)
        if channel in self.threads and not self.permissions & SEND_IN_THREADS:
            raise Refused(403, 50013, "Missing Permissions")
        self.require_unlocked(channel)
        self.archived.discard(channel)  # a new message opens it again
        if self.dms.get(channel) in self.closed_dms:
            raise Refused(403, 50007, "Cannot send messages to this user")
        reference = body.get("message_reference")
        if reference and not self.can_read_history:
            raise Refused(400, 160002, "Cannot reply without permission to read message history")
        if reference and reference.get("fail_if_not_exists", True):
            self.find(channel, reference["message_id"])
        at, earlier = self._nonces.get(body.get("nonce"), (0, None))
        if body.get("enforce_nonce") and earlier and self.now() - at < NONCE_WINDOW:
            return self.find(earlier.channel, earlier.id)
        message = self.create(channel, body)
        if "nonce" in body:
            self._nonces[body["nonce"]] = self.now(), message
        return message

    def spend(self, method, channel):
        """Count a call. Return whether it is allowed, and the headers that say what is left."""
        if not (self.rate_limit and channel):
            return True, {}
        calls, seconds = self.rate_limit
        reset, used = self._windows.get((method, channel), (0, 0))
        if self.now() >= reset:
            reset, used = self.now() + seconds, 0
        self._windows[method, channel] = reset, used + 1
        return used < calls, {
            "X-RateLimit-Bucket": f"bucket-{method}",
            "X-RateLimit-Limit": str(calls),
            "X-RateLimit-Remaining": str(max(0, calls - used - 1)),
            "X-RateLimit-Reset": str(reset),
            "X-RateLimit-Reset-After": str(reset - self.now()),
        }
