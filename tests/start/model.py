"""A scripted model on loopback, which speaks the wire of each coding agent."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

DONE = "The script is done."


class Shell(NamedTuple):
    command: str


class Read(NamedTuple):
    path: str


class Write(NamedTuple):
    path: str
    text: str


class Tool(NamedTuple):
    """Any tool, by the name and with the arguments that this agent knows it by."""

    name: str
    arguments: dict | str  # or, for Codex, their JavaScript
    patience: int = 60000  # milliseconds until Codex goes back to its model


class Call(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes


class Model(ThreadingHTTPServer):
    """Takes the next of `steps` for each tool result that it is sent, and then says DONE."""

    def __init__(self, steps=(), address=("127.0.0.1", 0), tls=None):
        super().__init__(address, _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.answers = dict(_WHOLE)  # by the end of the path
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.steps, self.calls = list(steps), []
        self.results = []  # what the agent said that each step gave

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def heard(self):
        return b"\n".join(call.body for call in self.calls).decode(errors="replace")

    def next_step(self, results, has_tools):
        if not has_tools:  # a side call, such as for a title
            return None
        self.results = [each if isinstance(each, str) else json.dumps(each) for each in results]
        return self.steps[len(results)] if len(results) < len(self.steps) else None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.calls.append(Call(self.command, self.path, headers, body))
        path = self.path.partition("?")[0]
        if self.command == "POST" and (wire := _ending(_STREAMS, path)):
            events = wire(self.server, json.loads(body))
            self._answer(200, "text/event-stream", "".join(map(_event, events)))
        elif whole := _ending(self.server.answers, path):
            self._answer(200, "application/json", json.dumps(whole))
        else:
            self._answer(404, "application/json", "{}")

    do_GET = do_HEAD = do_PUT = do_POST

    def _answer(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _ending(table, path):
    return next((value for ending, value in table.items() if path.endswith(ending)), None)


def _event(data):
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"


def _messages(model, asked):
    blocks = [b for m in asked["messages"] if isinstance(m["content"], list) for b in m["content"]]
    results = [block.get("content", "") for block in blocks if block["type"] == "tool_result"]
    match model.next_step(results, asked.get("tools")):
        case Shell(command):
            call = "Bash", {"command": command}
        case Read(path):
            call = "Read", {"file_path": path}
        case Write(path, text):
            call = "Write", {"file_path": path, "content": text}
        case Tool(name, arguments):
            call = name, arguments
        case _:
            call = None
    if call:
        block = {"type": "tool_use", "id": f"toolu_{len(results)}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": DONE}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{len(model.calls)}", "type": "message", "role": "assistant"}
    message |= {"model": asked["model"], "content": [], "usage": usage}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def _responses(model, asked):
    results = [i["output"] for i in asked["input"] if i.get("type", "").endswith("call_output")]
    item = {"id": f"item_{len(model.calls)}", "status": "completed"}
    call = {"call_id": f"call_{len(results)}"}
    is_codex = "client_metadata" in asked
    step = model.next_step(results, '"exec"' in json.dumps(asked) if is_codex else "tools" in asked)
    deltas = []
    if step is None:
        item |= {"type": "message", "role": "assistant"}
        item["content"] = [{"type": "output_text", "text": DONE, "annotations": []}]
        deltas = [{"type": "response.output_text.delta", "item_id": item["id"], "delta": DONE}]
    elif is_codex and isinstance(step, Tool) and step.name.endswith("_async"):
        arguments = json.dumps(step.arguments)  # These are not offered to its JavaScript.
        item |= call | {"type": "function_call", "name": step.name, "arguments": arguments}
    elif is_codex:
        item |= call | {"type": "custom_tool_call", "name": "exec", "input": _codex_script(step)}
    else:
        name, arguments = _opencode_call(step)
        item |= call | {"type": "function_call", "name": name, "arguments": json.dumps(arguments)}
    response = {"id": "resp_1", "created_at": 1, "model": asked["model"]}
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.added", "output_index": 0, "item": item | {"content": []}},
        *deltas,
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": response | {"usage": usage}},
    ]


def _patch(step):
    lines = "".join(f"+{line}\n" for line in step.text.splitlines())
    return f"*** Begin Patch\n*** Add File: {step.path}\n{lines}*** End Patch"


def _codex_script(step):
    """Codex's default model calls its tools from JavaScript."""
    if isinstance(step, Tool):
        written = step.arguments if isinstance(step.arguments, str) else json.dumps(step.arguments)
        call = f"{step.name}({written})"
    elif isinstance(step, Write):
        call = f"apply_patch({json.dumps(_patch(step))})"
    else:
        command = step.command if isinstance(step, Shell) else f"cat {step.path}"
        call = f"exec_command({json.dumps({'cmd': command, 'yield_time_ms': 30000})})"
    patience = getattr(step, "patience", 60000)
    return f'// @exec: {{"yield_time_ms": {patience}}}\ntext(await tools.{call})'


def _opencode_call(step):
    match step:
        case Shell(command):
            return "bash", {"command": command, "description": "A step"}
        case Read(path):
            return "read", {"filePath": path}
        case Tool(name, arguments):
            return name, arguments
        case Write():
            return "apply_patch", {"patchText": _patch(step)}


def _generated(model, asked):
    if "request" in asked:  # as a signed-in client wraps it
        return [{"response": each} for each in _generated(model, asked["request"])]
    parts = [part for content in asked["contents"] for part in content["parts"]]
    results = [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]
    match model.next_step(results, asked.get("tools")):
        case Shell(command):
            call = {"name": "run_shell_command", "args": {"command": command}}
        case Read(path):
            call = {"name": "read_file", "args": {"file_path": path}}
        case Write(path, text):
            call = {"name": "write_file", "args": {"file_path": path, "content": text}}
        case Tool(name, arguments):
            call = {"name": name, "args": arguments}
        case _:
            call = None
    return [_candidate({"functionCall": call} if call else {"text": DONE})]


def _candidate(part):
    content = {"role": "model", "parts": [part]}
    usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
    return {"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}


_STREAMS = {
    "/messages": _messages,
    "/responses": _responses,
    ":streamGenerateContent": _generated,
}
# What Gemini CLI asks of its small models: which model to use, and who speaks next.
_ROUTING = {"reasoning": "-", "complexity_reasoning": "-", "complexity_score": 1}
_ROUTING |= {"model_choice": "flash", "next_speaker": "user"}
_WHOLE = {
    "/count_tokens": {"input_tokens": 1},
    ":countTokens": {"totalTokens": 1},
    ":generateContent": _candidate({"text": json.dumps(_ROUTING)}),
}
