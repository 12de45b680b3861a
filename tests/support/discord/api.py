"""The REST routes. Paths are spelled as in Discord's OpenAPI file, so bodies can be checked."""

import json
import math

from aiohttp import web

from tests.support.discord import limits, spec
from tests.support.discord.limits import Refused
from tests.support.discord.state import APPLICATION, GUILD, VIEW_CHANNEL, user

PREFIX = "/api/v10"
MESSAGES = "/channels/{channel_id}/messages"
THREADS = MESSAGES + "/{message_id}/threads"
WEBHOOK = "/webhooks/{webhook_id}/{webhook_token}"


def _json(body, status=200, headers=None):
    # No charset: discord.py parses nothing but this exact content type.
    headers = {"Content-Type": "application/json", **(headers or {})}
    return web.Response(body=json.dumps(body).encode(), status=status, headers=headers)


class Api:
    def __init__(self, discord):
        self.discord = discord

    def routes(self):
        table = [
            ("GET", "/users/@me", lambda _: user(APPLICATION)),
            ("GET", "/applications/@me", self.application),
            ("GET", "/oauth2/applications/@me", self.application),
            ("GET", "/gateway/bot", self.gateway),
            ("GET", "/users/@me/guilds", self.guilds),
            ("GET", "/guilds/{guild_id}/channels", self.guild_channels),
            ("GET", "/channels/{channel_id}", self.channel),
            ("PATCH", "/channels/{channel_id}", self.edit_thread),
            ("POST", THREADS, self.start_thread),
            ("POST", "/users/@me/channels", self.open_dm),
            ("POST", "/applications/{application_id}/commands", self.register),
            ("GET", MESSAGES, self.history),
            ("POST", MESSAGES, self.post),
            ("GET", MESSAGES + "/{message_id}", self.fetch),
            ("PATCH", MESSAGES + "/{message_id}", self.edit),
            ("DELETE", MESSAGES + "/{message_id}", self.delete),
            ("POST", spec.CALLBACK, self.callback),
            ("POST", WEBHOOK, self.follow_up),
            ("PATCH", WEBHOOK + "/messages/@original", self.edit_original),
        ]
        return [web.route(m, PREFIX + path, self._serve(path, act)) for m, path, act in table]

    def _serve(self, path, act):
        async def handle(request):
            response = await self._answer(request, path, act)
            self.discord.calls.append((request.method, path, response.status))
            if (request.method, path) == (
                "POST",
                self.discord.lossy_path,
            ) and self.discord.replies_to_lose:
                self.discord.replies_to_lose -= 1
                request.transport.abort()
            return response

        return handle

    async def _answer(self, request, path, act):
        discord, headers = self.discord, {}
        if discord.down or path in discord.broken_paths:
            return web.Response(status=503, text="<html>upstream error</html>")
        try:
            self._admit(request, path)
            allowed, headers = discord.spend(request.method, request.match_info.get("channel_id"))
            if not allowed:
                wait = float(headers["X-RateLimit-Reset-After"])
                headers |= {"Retry-After": str(math.ceil(wait)), "Via": "1.1 google"}
                return _json({"retry_after": wait, "global": False}, 429, headers)
            body = dict(request.query)
            if request.can_read_body:
                body = await request.json()
                discord.faults += spec.departures(request.method, path, body)
            if (request.method, path) == ("POST", self.discord.lossy_path):
                await discord.accepting_posts.wait()
            result = act(body, *request.match_info.values())
        except Refused as refusal:
            if refusal.code == 50035:
                discord.faults.append(str(refusal))
            return _json({"code": refusal.code, "message": str(refusal)}, refusal.status, headers)
        if result is None:
            return web.Response(status=204, headers=headers)
        return _json(result, 201 if path == THREADS else 200, headers)

    def _admit(self, request, path):
        if not request.headers.get("User-Agent", "").startswith("DiscordBot ("):
            raise Refused(403, 40333, "internal network error")
        needs_bot = not path.startswith(("/interactions", "/webhooks"))
        if needs_bot and request.headers.get("Authorization") != f"Bot {self.discord.token}":
            raise Refused(401, 0, "401: Unauthorized")

    def application(self, _):
        return {
            "id": APPLICATION,
            "name": "sayso",
            "description": "",
            "icon": None,
            "bot_public": self.discord.public_bot,
            "bot_require_code_grant": False,
            "owner": user("1"),
            "verify_key": self.discord.public_key,
            "interactions_endpoint_url": self.discord.endpoint,
        }

    def gateway(self, _):
        limit = {"total": 1000, "remaining": self.discord.gateway.identifies_left}
        return {"url": self.discord.gateway.url, "shards": 1, "session_start_limit": limit}

    def guilds(self, _):
        guild = {"id": GUILD, "name": "Home", "permissions": str(self.discord.permissions)}
        return [guild] if self.discord.invited else []

    def guild_channels(self, _, guild):
        voice = {"id": "900000000000000009", "type": 2, "name": "Lounge"}
        seen = [each for each in self.discord.channels if each not in self.discord.closed_channels]
        return [*(self.channel(_, channel) for channel in seen), voice]

    def channel(self, _, channel):
        self.discord.require_channel(channel)
        known = {"id": channel, "guild_id": GUILD}
        if parent := self.discord.threads.get(channel):
            name = self.discord.thread_names.get(channel, "a thread")
            state = {
                each: channel in getattr(self.discord, each) for each in ("archived", "locked")
            }
            return known | {"type": 11, "name": name, "parent_id": parent, "thread_metadata": state}
        private = [
            {"id": GUILD, "type": 0, "allow": "0", "deny": str(VIEW_CHANNEL)},
            {"id": APPLICATION, "type": 1, "allow": str(VIEW_CHANNEL), "deny": "0"},
        ]
        rules = [] if channel in self.discord.public_channels else private
        name = self.discord.channels.get(channel)
        return known | {"type": 0, "name": name, "permission_overwrites": rules}

    def start_thread(self, body, channel, message_id):
        self.discord.start_thread(channel, message_id, body["name"])
        return self.channel(body, message_id)

    def edit_thread(self, body, thread):
        self.discord.require_channel(thread)
        self.discord.require_unlocked(thread)
        if body.get("archived") is False:
            self.discord.archived.discard(thread)
        return self.channel(body, thread)

    def open_dm(self, body):
        return {"id": self.discord.dm_channel(body["recipient_id"]), "type": 1}

    def register(self, body, application):
        limits.check_command(body)
        self.discord.commands[body["name"]] = body
        return body | {"id": self.discord.snowflake()}

    def history(self, query, channel):
        self.discord.require_channel(channel)
        limit = int(query.get("limit", 50))
        limits.require(1 <= limit <= 100, "limit")
        visible = self.discord.messages(channel) if self.discord.can_read_history else []
        older = [m for m in visible if int(m.id) < int(query.get("before", 1 << 64))]
        return [message.payload() for message in reversed(older[-limit:])]

    def post(self, body, channel):
        return self.discord.post(channel, body).payload()

    def fetch(self, _, channel, message_id):
        if not self.discord.can_read_history:
            raise Refused(403, 50001, "Missing Access")
        return self.discord.find(channel, message_id).payload()

    def edit(self, body, channel, message_id):
        message = self.discord.find(channel, message_id)
        if message.author != APPLICATION:
            raise Refused(403, 50005, "Cannot edit a message authored by another user")
        if channel in self.discord.archived:
            raise Refused(400, 50083, "Thread is archived")
        self.discord.require_unlocked(channel)
        message.edit(body)
        return message.payload()

    def delete(self, _, channel, message_id):
        self.discord.find(channel, message_id).deleted = True

    def callback(self, body, _, token):
        self._interaction(token).respond(body)

    def follow_up(self, body, _, token):
        return self._interaction(token).follow_up(body).payload()

    def edit_original(self, body, _, token):
        return self._interaction(token).edit_original(body).payload()

    def _interaction(self, token):
        if token not in self.discord.interactions:
            raise Refused(404, 10062, "Unknown interaction")
        return self.discord.interactions[token]
