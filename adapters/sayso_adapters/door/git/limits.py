"""How much one push may hold. A few bytes of pack can stand for any amount of work."""

from sayso_gate.errors import Refusal

MIB = 1 << 20

MAX_REFS = 500
MAX_REF_NAME = 500
MAX_OPTIONS = 50
MAX_COMMAND_BYTES = MIB

MAX_OBJECTS = 250_000
MAX_UNPACKED_BYTES = 1024 * MIB
MAX_PARSED_OBJECT = 8 * MIB  # a commit, tree or tag, which is read whole
MAX_DELTA_STEPS = 1_000_000

MAX_TREE_BYTES_READ = 128 * MIB
MAX_FOLDER_DEPTH = 200
MAX_CHANGED_PATHS = 300_000
MAX_PATH_BYTES = 32 * MIB
MAX_HISTORY_STEPS = 5_000_000


def over_limit(limit: int, unit: str) -> Refusal:
    amount = f"{limit // MIB:,} MiB" if limit % MIB == 0 else f"{limit:,}"
    return Refusal(
        "invalid",
        f"This push is over the limit of {amount} {unit}. "
        "Push it in parts: fewer refs at once, or older commits first.",
    )


def malformed(fault: str) -> Refusal:
    return Refusal("invalid", f"This is not a well-formed git push: {fault}. Use `git push`.")


class Budget:
    def __init__(self, limit: int, unit: str) -> None:
        self._limit = limit
        self._unit = unit
        self._spent = 0

    def spend(self, amount: int = 1) -> None:
        self._spent += amount
        if self._spent > self._limit:
            raise over_limit(self._limit, self._unit)
