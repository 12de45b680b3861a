"""Git pushes over HTTP. These functions block, so the door calls them in a thread."""

from sayso_adapters.door.git.ancestry import Ancestry
from sayso_adapters.door.git.answers import advertisement_for_client, refusal_for, succeeded
from sayso_adapters.door.git.push import Push, read_push

__all__ = ["Ancestry", "Push", "advertisement_for_client", "read_push", "refusal_for", "succeeded"]
