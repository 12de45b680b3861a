"""Where a card goes: `CHANNEL:@NAME` is one person's own, and `CHANNEL:ADDRESS` is shared."""


def channel_of(destination: str) -> str:
    return destination.partition(":")[0]


def owner_of(destination: str) -> str | None:
    return destination.partition(":@")[2] or None
