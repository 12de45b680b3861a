"""A stand-in for a model, on loopback. It calls one shell command, and notes what came of it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from sayso.errors import Json

COMMAND = "echo sayso-'4'2"
OUTPUT = "sayso-42"  # the model sees this only if the command ran
_RESULTS = ('"tool_result"', 'call_output"', '"functionResponse"')


class Model(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.heard = ""  # the call that brought the command's result
        self.done = threading.Event()

    def __enter__(self) -> "Model":
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, *_: object) -> None:
        """The program is killed in mid-call once it has said enough."""


class _Handler(BaseHTTPRequestHandler):
    """It is the program's proxy too, and refuses all else, so that nothing leaves the machine."""

    server: Model

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        path = self.path.partition("?")[0]
        wire = next((each for end, each in _WIRES.items() if path.endswith(end)), None)
        if wire and any(each in body for each in _RESULTS):
            self.server.heard = body
            self.server.done.set()
        if not wire or self.server.done.is_set():
            self.send_error(400)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in wire(body):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_: object) -> None:
        pass


def _anthropic(body: str) -> list[Json]:
    asked = json.loads(body)
    names = (tool["name"] for tool in asked.get("tools", ()))
    shell = next((name for name in names if name.lower() == "bash"), None)
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": "Done."}
    if shell:
        block = {"type": "tool_use", "id": "toolu_1", "name": shell, "input": {}}
        arguments = json.dumps({"command": COMMAND, "description": "A test"})
        delta = {"type": "input_json_delta", "partial_json": arguments}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": asked["model"]}
    stop = {"stop_reason": "tool_use" if shell else "end_turn"}
    return [
        {"type": "message_start", "message": message | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def _openai(body: str) -> list[Json]:
    arguments = json.dumps({"cmd": COMMAND})
    call = {"type": "function_call", "name": "exec_command", "arguments": arguments}
    if '"exec"' in body:  # Some of Codex's models call their tools from JavaScript.
        script = f"text(await tools.exec_command({arguments}))"
        call = {"type": "custom_tool_call", "name": "exec", "input": script}
    return [
        {"type": "response.output_item.done", "item": call | {"call_id": "call_1"}},
        {"type": "response.completed", "response": {"id": "resp_1"}},
    ]


def _google(_body: str) -> list[Json]:
    call = {"name": "run_shell_command", "args": {"command": COMMAND}}
    content = {"role": "model", "parts": [{"functionCall": call}]}
    return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]


_WIRES = {"/messages": _anthropic, "/responses": _openai, ":streamGenerateContent": _google}
