"""A git push at the door."""

from sayso_gate.kinds.door import PUSH, DoorKind


class PushKind(DoorKind):
    names = PUSH
