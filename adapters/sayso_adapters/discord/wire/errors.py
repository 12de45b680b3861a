"""The ways a call to Discord fails. None of them carries a token or a message body."""

from sayso_adapters.network.failures import CallFailed

_FIXES = {
    10003: "that channel does not exist; copy its id again or run `saysod setup discord`",
    10008: "the message has been deleted",
    10013: "that user does not exist; run `saysod pair NAME`",
    10062: "the press was answered too late",
    50001: "the bot cannot see that channel; invite it, and add it there if the channel is private",
    50007: "that person does not accept direct messages from the bot",
    50008: "that is not a text channel; choose another",
    50013: "the bot lacks a permission; allow it View Channel, Send Messages and "
    "Read Message History, and for a thread Send Messages in Threads",
    50083: "the thread is archived",
    50278: "that person shares no server with the bot",
    160005: "the thread is locked",
}


class DiscordError(Exception):
    """A call that did not succeed."""


class Unavailable(DiscordError, CallFailed):
    """No usable answer came."""


class RateLimited(DiscordError):
    """The call had no effect, and may be repeated after `seconds`."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"Discord's rate limit allows the next call in {seconds:.1f} s.")
        self.seconds = seconds


class BadToken(DiscordError):
    """Discord does not know the bot token."""

    def __init__(self) -> None:
        super().__init__(
            "Discord refused the bot token. Reset it in the developer portal, "
            "then run `saysod setup discord`."
        )


class Rejected(DiscordError):
    """Discord understood the call and said no."""

    def __init__(self, status: int, code: int) -> None:
        fix = _FIXES.get(code, "look the code up in Discord's list of JSON error codes")
        super().__init__(f"Discord answered {status} with code {code}: {fix}.")
        self.status = status


class UnknownMessage(Rejected):
    """The message is not there any more."""


class ClosedDms(Rejected):
    """That person cannot be written to, and trying again will not help."""


class ThreadArchived(Rejected):
    """Nothing in it can be edited until it is opened again."""


class ThreadExists(Rejected):
    """That message already has its thread."""


def rejection(status: int, code: int) -> Rejected:
    kinds = {10008: UnknownMessage, 10013: ClosedDms, 50007: ClosedDms, 50278: ClosedDms}
    kinds |= {50083: ThreadArchived, 160004: ThreadExists}
    return kinds.get(code, Rejected)(status, code)
