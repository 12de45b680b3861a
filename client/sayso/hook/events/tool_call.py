"""The event before each tool call, at which the gate is asked."""

import os

from sayso import profile
from sayso.errors import Json, Refused
from sayso.hook import asking, call, escalation, installed, receipts
from sayso.hook.events import Run


def answer(run: Run) -> Json | None:
    host = run.host
    if os.environ.get(installed.PROOF_VARIABLE):
        profile.load(run.profile)
        raise Refused("proof", f"{installed.PROOF_WORDS}.")
    asked = escalation.noted(run, call.parse(host, run.fields))
    cause = asking.get_approval(asked, run.profile, run.deadline)
    if run.fields[host.tool_field] in host.talk.asked_before:
        from sayso.hook.conversation import questions

        # These hosts let a hook speak to the model only as the reason for a refusal.
        if told := questions.before_tool(run):
            return host.events[0].on_failure(told)
    if any(event.handler == "permission" for event in host.events):
        was_seen = cause == "approver" or escalation.PARAM in asked.params
        receipts.leave(run, receipts.SEEN if was_seen else receipts.UNSEEN)
    return host.allowed_by_policy if cause == "policy" else host.allowed_by_person
