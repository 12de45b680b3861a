"""The end of a session, which ends its grants and shows in its status."""

import os

from sayso.hook import installed
from sayso.hook.conversation.messenger import Messenger
from sayso.hook.events import Run


def answer(run: Run) -> None:
    if not os.environ.get(installed.PROOF_VARIABLE):
        run.deadline.hold()  # People leave by pressing Ctrl-C, often once too many.
        messenger = Messenger(run)
        messenger.turn_files.clear()
        messenger.report("ended")
