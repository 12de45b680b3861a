"""The Gateway: hello, heartbeats, identify, dispatch, and resume with replay."""

import asyncio

from aiohttp import web

from tests.support.discord.state import APPLICATION, user

DISPATCH, HEARTBEAT, IDENTIFY, RESUME, RECONNECT, INVALID, HELLO, ACK = 0, 1, 2, 6, 7, 9, 10, 11
ENDS_THE_SESSION = (1000, 1001)  # close codes
RESUME_FAULTS = ("answers 503", "hangs", "closes", "says nothing", "says only hello", "flaps")


class Gateway:
    def __init__(self, discord):
        self._discord = discord
        self._socket = None
        self._session = None
        self._events = []
        self.url = None
        self.resume_url = None
        self.resume_fault = None  # how that URL fails: one of RESUME_FAULTS
        self.resume_attempts = 0
        self.refusing = False
        self.attempts = 0
        self.identifies = 0
        self.identifies_left = 1000
        self.resumes = 0

    @property
    def connected(self):
        return self._socket is not None

    @property
    def has_session(self):
        return self._session is not None

    def routes(self):
        return [web.get("/gateway", self.serve), web.get("/resume", self.serve_resume)]

    async def serve_resume(self, request):
        self.resume_attempts += 1
        if self.resume_fault in (None, "flaps"):
            return await self.serve(request)
        if self.resume_fault == "answers 503":
            return web.Response(status=503)
        socket = web.WebSocketResponse(timeout=0.1)
        if self.resume_fault != "hangs":
            await socket.prepare(request)
        if self.resume_fault == "closes":
            await socket.close(code=4000)
            return socket
        if self.resume_fault == "says only hello":
            await socket.send_json(_frame(HELLO, {"heartbeat_interval": 41250}))
        return await asyncio.Future()  # until the simulator stops

    async def serve(self, request):
        self.attempts += 1
        if self._discord.down or self.refusing:
            return web.Response(status=503)
        socket = web.WebSocketResponse(timeout=0.1, max_msg_size=4096)
        await socket.prepare(request)
        await socket.send_json(_frame(HELLO, {"heartbeat_interval": 41250}))
        while (message := await socket.receive()).type == web.WSMsgType.TEXT:
            await self._receive(socket, message.json())
        if self._socket is socket:
            self._socket = None
            if message.data in ENDS_THE_SESSION:
                self._session = None
        return socket

    async def dispatch(self, name, data):
        """Send an event, or keep it for a resume if nobody is connected."""
        self._events.append(_frame(DISPATCH, data, len(self._events) + 1, name))
        if self._socket is not None:
            await self._socket.send_json(self._events[-1])

    async def disconnect(self, code=4000):
        socket, self._socket = self._socket, None
        if socket is not None:
            await socket.close(code=code)

    async def end_session(self):
        self._session = None
        await self.disconnect()

    async def _receive(self, socket, frame):
        data = frame["d"]
        if frame["op"] == HEARTBEAT:
            await socket.send_json(_frame(ACK, None))
        elif data["token"] != self._discord.token:
            await socket.close(code=4004)
        elif frame["op"] == IDENTIFY:
            await self._identify(socket, data)
        elif frame["op"] == RESUME:
            await self._resume(socket, data)

    async def _identify(self, socket, data):
        if data["intents"]:
            self._discord.faults.append("sayso needs no Gateway intents")
        self.identifies += 1
        self.identifies_left -= 1
        self._socket, self._session, self._events = socket, self._discord.snowflake(), []
        ready = {
            "v": 10,
            "user": user(APPLICATION),
            "guilds": [],
            "session_id": self._session,
            "resume_gateway_url": self.resume_url,
            "application": {"id": APPLICATION, "flags": 0},
        }
        await self.dispatch("READY", ready)

    async def _resume(self, socket, data):
        if data["session_id"] != self._session:
            await socket.send_json(_frame(INVALID, False))
            return
        for event in self._events[data["seq"] :]:
            await socket.send_json(event)
        self.resumes += 1
        self._socket = socket
        await self.dispatch("RESUMED", {})
        if self.resume_fault == "flaps":
            await self.disconnect()


def _frame(op, data, sequence=None, name=None):
    return {"op": op, "d": data, "s": sequence, "t": name}
