"""As much of ntfy and Home Assistant as it takes to be given a card, and to press its button."""

import asyncio
import json
from uuid import uuid4

from aiohttp import web

USER_ID = "0f3c"


class _Server:
    """Use with `async with`."""

    def __init__(self):
        self.received = []
        self.presses = asyncio.Queue()

    async def __aenter__(self):
        app = web.Application()
        app.add_routes(self.routes())
        self._runner = web.AppRunner(app, shutdown_timeout=0.01, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.port = self._runner.addresses[0][1]
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()


class Ntfy(_Server):
    def routes(self):
        return [
            web.post("/", self._publish),
            web.get("/{topic}/json", self._subscribe),
            web.post("/{topic}", self._answer(400)),  # to a probe, this says "you may write"
            web.put("/{topic}/{id}/clear", self._answer(200)),
        ]

    def buttons(self, request_id):
        """The secrets on the request's latest card, by label."""
        cards = [each for each in self.received if each.get("sequence_id") == request_id]
        return cards and {button["label"]: button["body"] for button in cards[-1]["actions"]}

    def _answer(self, status):
        async def answer(_call):
            return web.json_response({}, status=status)

        return answer

    async def _publish(self, call):
        self.received.append(await call.json())
        return web.json_response({"id": uuid4().hex[:12]})

    async def _subscribe(self, call):
        if "Authorization" not in call.headers:
            return web.json_response({}, status=403)
        stream = web.StreamResponse()
        await stream.prepare(call)
        while "poll" not in call.query:
            secret = await self.presses.get()
            event = {"id": uuid4().hex[:12], "event": "message", "message": secret}
            await stream.write(json.dumps(event).encode() + b"\n")
        return stream


class HomeAssistant(_Server):
    def routes(self):
        return [
            web.post("/api/services/{domain}/{service}", self._call_service),
            web.get("/api/states/{entity}", self._state),
            web.get("/api/websocket", self._socket),
        ]

    def buttons(self, request_id):
        """The secrets on the request's latest card, by label."""
        cards = [each["data"].get("actions", []) for each in self.received if "data" in each]
        return {
            button["title"]: button["action"]
            for card in cards
            for button in card
            if request_id in button["action"]
        }

    async def _call_service(self, call):
        self.received.append(await call.json())
        return web.json_response([])

    async def _state(self, _call):
        return web.json_response({"state": "off"})

    async def _socket(self, call):
        socket = web.WebSocketResponse()
        await socket.prepare(call)
        await socket.send_json({"type": "auth_required"})
        await socket.receive()
        await socket.send_json({"type": "auth_ok"})
        async with asyncio.TaskGroup() as tasks:
            pressing = None
            async for frame in socket:
                asked = frame.json()
                await socket.send_json({"id": asked["id"], "success": True, "result": {"id": "7"}})
                if asked["type"] == "subscribe_events":
                    pressing = tasks.create_task(self._press(socket))
            if pressing:
                pressing.cancel()
        return socket

    async def _press(self, socket):
        while secret := await self.presses.get():
            event = {"data": {"action": secret}, "context": {"user_id": USER_ID}}
            await socket.send_json({"type": "event", "event": event | {"origin": "REMOTE"}})
