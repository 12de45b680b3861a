"""The least that an agent takes for an MCP server with one tool. It needs no library."""

import json
import sys

TOOL = {"name": "balance", "description": "The balance.", "inputSchema": {"type": "object"}}

for call in map(json.loads, sys.stdin):
    answer = {"error": {"code": -32601, "message": "No such method."}}
    if call.get("method") == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "ledger", "version": "1"}}
        answer = {"result": about | {"protocolVersion": call["params"]["protocolVersion"]}}
    elif call.get("method") == "tools/list":
        answer = {"result": {"tools": [TOOL]}}
    elif call.get("method") == "tools/call":
        answer = {"result": {"content": [{"type": "text", "text": "The balance is 12."}]}}
    if "id" in call:
        print(json.dumps({"jsonrpc": "2.0", "id": call["id"], **answer}), flush=True)
