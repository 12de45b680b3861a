"""The host's own permission request, which follows a tool call that the gate let through."""

import json
from contextlib import suppress

from sayso.errors import Json
from sayso.hook import installed, receipts
from sayso.hook.deadline import Stopped
from sayso.hook.events import Run
from sayso.hook.hosts import permission_answer


def answer(run: Run) -> Json | None:
    if run.fields.get(run.host.tool_field) in run.host.talk.asked_by_request:
        return _answered(run)
    if run.fields.get(run.host.tool_field) in run.host.left_to_the_person:
        return None
    receipt = receipts.take(run)
    if receipt != receipts.SEEN and (receipt is None or _takes_a_person(run)):
        # Imported here since most requests are answered without the gate.
        from sayso.hook import asking, call, escalation

        asked = escalation.marked(call.parse(run.host, run.fields))
        asking.get_approval(asked, run.profile, run.deadline)
    return permission_answer("allow")


def _answered(run: Run) -> Json | None:
    from sayso.hook.conversation import questions

    with suppress(Stopped):  # The dialog outlasts the hook.
        if answers := questions.beside_dialog(run):
            given = {"answers": {text: answer for text, answer in answers if answer}}
            filled_in = run.fields[run.host.arguments_field] | given
            return permission_answer("allow", updatedInput=filled_in)
    return None


def _takes_a_person(run: Run) -> bool:
    """Whether a yes would give the call more than the rule or the grant that allowed it did."""
    return (
        run.fields.get(run.host.tool_field) in run.host.unconfined_by_request
        or run.fields.get("permission_mode") == "plan"
        # The host suggests how to be rid of a prompt, unless a rule of its user's asked for it.
        or (not run.fields.get("permission_suggestions") and _has_ask_rules(run))
    )


def _has_ask_rules(run: Run) -> bool:
    for path in run.host.ask_rule_files(installed.start_folder(run.host)):
        with suppress(OSError, ValueError, LookupError, TypeError), open(path, "rb") as file:  # noqa: PTH123
            if json.load(file)["permissions"]["ask"]:
                return True
    return False
