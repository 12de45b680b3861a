"""Marks a call that asks for more than the host's own sandbox or permissions give it."""

from sayso.hook.call import LONGEST_REASON, Call
from sayso.hook.events import Run

PARAM = "escalation"
_MAY_ESCALATE = "A yes also lets it out of that agent's own sandbox, if it then asks for that."


def marked(call: Call) -> Call:
    return call._replace(params=call.params | {PARAM: True})


def noted(run: Run, call: Call) -> Call:
    """The call, with what is known so far of the permission request that may follow it."""
    host, arguments = run.host, run.fields[run.host.arguments_field]
    if arguments.get(host.unconfining_argument):
        return marked(call)
    tool = run.fields[host.tool_field]
    if tool not in host.unconfined_by_request:
        return call
    from sayso.hook import codex_transcript  # which no other host's call needs

    why = codex_transcript.justification(
        run.fields.get("transcript_path"), arguments.get("command")
    )
    if why is not None:
        return marked(call._replace(reason=" ".join(why.split())[:LONGEST_REASON] or call.reason))
    if host.reason_fields.get(tool) in arguments:
        return call
    return call._replace(reason=f"{call.reason} {_MAY_ESCALATE}")
