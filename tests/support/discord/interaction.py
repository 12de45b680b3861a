"""One press, form or command, and the rules for answering it."""

import asyncio
import secrets

from tests.support.discord import limits
from tests.support.discord.limits import Refused
from tests.support.discord.state import APPLICATION, GUILD, user

COMMAND, PRESS, SUBMIT = 2, 3, 5
FIRST_ANSWER_SECONDS = 3
TOKEN_SECONDS = 900


class Interaction:
    def __init__(self, state, kind, user_id, channel, data, message=None):
        self._state = state
        self._began = state.now()
        self._kind = kind
        self._channel = channel
        self.token = secrets.token_urlsafe()
        self.message = message
        self.original = None
        self.status = None  # of the HTTP delivery
        self.answered = asyncio.Event()
        self.replies = []
        self.modal = None
        self.payload = {
            "id": state.snowflake(),
            "application_id": APPLICATION,
            "type": kind,
            "token": self.token,
            "version": 1,
            "data": data,
            "channel_id": channel,
            "attachment_size_limit": 10 << 20,
        }
        if channel in state.dms:
            self.payload |= {"user": user(user_id), "channel": {"id": channel, "type": 1}}
        else:
            self.payload |= {
                "guild_id": GUILD,
                "member": {"user": user(user_id), "roles": [], "flags": 0, "permissions": "0"},
                "channel": {"id": channel, "type": 0, "name": "approvals", "position": 0},
            }
        if parent := state.threads.get(channel):
            self.payload["channel"] = {"id": channel, "type": 11, "parent_id": parent}
        if message:
            self.payload["message"] = message.payload()

    @property
    def reply(self):
        """The message that the person is looking at afterwards."""
        return self.replies[-1] if self.replies else self.message

    def respond(self, body):
        if self.answered.is_set():
            raise Refused(400, 40060, "Interaction has already been acknowledged")
        if self._state.now() - self._began > FIRST_ANSWER_SECONDS:
            raise Refused(404, 10062, "Unknown interaction")
        kind, data = body["type"], body.get("data") or {}
        limits.require(kind in (4, 5, 6, 7, 9), "callback type")
        if kind in (4, 5):
            self.original = self._reply(data if kind == 4 else data | {"content": "thinking"})
        elif kind == 9:
            limits.require(self._kind != SUBMIT, "a modal cannot answer a modal")
            limits.check_modal(data)
            self.modal = data
        else:
            limits.require(self.message, "there is no message to update")
            self.original = self.message
            self.message.edit(data)
        self.answered.set()

    def follow_up(self, body):
        self._require_token()
        return self._reply(body)

    def edit_original(self, body):
        self._require_token()
        self.original.edit(body)
        return self.original

    def _reply(self, body):
        self.replies.append(self._state.create(self._channel, body))
        return self.replies[-1]

    def _require_token(self):
        if not self.answered.is_set():
            raise Refused(404, 10015, "Unknown Webhook")
        if self._state.now() - self._began > TOKEN_SECONDS:
            raise Refused(401, 50027, "Invalid Webhook Token")
