"""The one way in which the door says no to a program."""


class TurnedAway(Exception):
    """`words` are for the agent, and say what it can do next."""

    def __init__(self, status: int, code: str, words: str, *, is_audited: bool = False) -> None:
        super().__init__(words)
        self.status, self.code, self.words = status, code, words
        self.is_audited = is_audited  # already, by the gate


def malformed(why: str) -> TurnedAway:
    return TurnedAway(400, "malformed", f"{why} Send it as one ordinary HTTP/1.1 request.")


def gate_is_down() -> TurnedAway:
    words = "The gate is down, so nothing can leave the sandbox. Try again in a minute."
    return TurnedAway(503, "gate_down", words)
