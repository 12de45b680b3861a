"""Tool calls as each host writes them, and its answers as it reads them."""

import json

from sayso.hook.hosts import HOSTS


def event(host, cwd, tool=None, **arguments):
    call = {"tool_name": tool or HOSTS[host].shells[0], "tool_input": arguments, "cwd": str(cwd)}
    if host == "cursor":
        call |= {"cwd": "", "workspace_roots": [str(cwd)]}
    return json.dumps(call)


def why_blocked(host, answer):
    """The reason that the model gets. The answer must be the host's explicit block."""
    if host == "cursor":
        assert answer["permission"] == "deny"
        assert answer["user_message"] == answer["agent_message"]
        return answer["user_message"]
    if host in ("gemini", "opencode"):
        assert answer["decision"] == "deny"
        return answer["reason"]
    output = answer["hookSpecificOutput"]
    assert (output["hookEventName"], output["permissionDecision"]) == ("PreToolUse", "deny")
    return output["permissionDecisionReason"]
