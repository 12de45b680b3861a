"""The kinds of request. Each owns its checks, its card's body, and what follows a yes."""

from datetime import datetime
from functools import lru_cache

from sayso_gate.action import Action, Purpose
from sayso_gate.cards.story import Story, until_decided
from sayso_gate.kinds.command import CommandKind
from sayso_gate.kinds.door import ConnectKind, ReadKind, WriteKind
from sayso_gate.kinds.plain import RequestKind
from sayso_gate.kinds.push import PushKind
from sayso_gate.kinds.question import QuestionKind
from sayso_gate.kinds.send import SendKind
from sayso_gate.kinds.tool_call import ToolCallKind
from sayso_gate.pattern import matches
from sayso_gate.records import Request, Status

_KINDS = (CommandKind(), ToolCallKind(), SendKind(), RequestKind())
_AT_DOOR = {kind.names: kind for kind in (ReadKind(), WriteKind(), PushKind(), ConnectKind())}
_QUESTION = QuestionKind()


def kind_of(action: Action) -> RequestKind:
    if action.purpose is not Purpose.APPROVAL:
        return _QUESTION
    return _AT_DOOR[action.name] if action.from_door else kind_named(action.name)


@lru_cache(maxsize=1024)
def kind_named(name: str) -> RequestKind:
    return next(kind for kind in _KINDS if matches(kind.names, name))


def story_of(request: Request, now: datetime) -> Story:
    story = until_decided(request)
    if request.status is not Status.APPROVED:
        return story
    sequel = kind_of(request.action).what_followed(request, now)
    return sequel._replace(text=f"{story.text} {sequel.text}".strip())
