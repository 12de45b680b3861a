"""The end of the agent's turn. Its last message goes to the person, and their reply comes back."""

import os
import sys
from contextlib import suppress

from sayso.errors import Json, SaysoError
from sayso.hook import installed
from sayso.hook.conversation import transcript
from sayso.hook.conversation.messenger import Messenger, printable
from sayso.hook.conversation.presence import Mode, Presence, find_presence
from sayso.hook.conversation.waiting import Waiting
from sayso.hook.events import Run

_NOTHING_SAID = "It ended its turn with no message."
_FOLLOW = "sayso sent your last message to the user. Carry out their reply, as your next task:"


def answer(run: Run) -> Json | None:
    if os.environ.get(installed.PROOF_VARIABLE):
        return None
    try:
        messenger = Messenger(run)
        if (reply := _reply(run, messenger)) is None:
            return None
    except SaysoError as error:
        if error.code == "session_stopped":
            return None
        return {"systemMessage": f"sayso sent no notice of this turn's end. {error.detail}"}
    with suppress(SaysoError):
        messenger.report("working")
    talk = run.host.talk
    instruction = reply if talk.reply_is_a_prompt else f"{_FOLLOW}\n\n{reply}"
    if talk.wakes_by_exit:
        print(instruction, file=sys.stderr, flush=True)
        os._exit(2)
    return {"decision": "block", "reason": instruction}


def _reply(run: Run, messenger: Messenger) -> str | None:
    talk, longest = run.host.talk, run.deadline.timeout
    presence = find_presence(talk, run.host.name)
    waiting = Waiting(talk, presence, messenger)
    text = printable(run.fields.get(talk.last_message_field)) or _NOTHING_SAID
    if talk.joins_messages:
        text = transcript.last_message(text, run.fields.get("transcript_path"))
    messenger.turn_files.claim()
    messenger.report("waiting")
    if presence.mode is Mode.DRIVEN:
        return None
    if presence.mode is Mode.HEADLESS:
        return _before_exit(presence, messenger, waiting, text, longest)
    if talk.runs_beside:
        return (
            messenger.notify(text, longest, waiting.has_moved_on) if waiting.goes_unseen() else None
        )
    if talk.queue:
        waiting.in_background(lambda: messenger.notify(text, longest, waiting.has_moved_on))
    elif not waiting.seems_away():
        waiting.in_background(lambda: messenger.tell(text))  # Nothing could wake it for a reply.
    elif waiting.goes_unseen():
        return messenger.notify(text, longest, waiting.must_release_agent)
    return None


def _before_exit(
    presence: Presence, messenger: Messenger, waiting: Waiting, text: str, longest: int
) -> str | None:
    if not waiting.seems_away():
        return None
    if not (seconds := min(presence.reply_wait, longest)):
        messenger.tell(text)
        return None
    for each in presence.terminals:
        each.say(f"Done. Waiting up to {seconds} seconds for a reply. Press Enter to finish now.")
    return messenger.notify(text, seconds, waiting.must_release_agent)
