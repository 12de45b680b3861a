"""The one slot in which an agent proposes where a message goes: a mail's recipients."""

import re
from dataclasses import dataclass

from sayso_gate.action import Params
from sayso_gate.errors import Refusal
from sayso_gate.pattern import matches

MOST_ADDRESSES = 20
LONGEST_ADDRESS = 254

# Far less than mail allows. A server may route by `%`, `!` or a quoted `@`, take `|` and `/` for
# a program or a file, and decode `=?…?=`. Then the mail would not go where the card said.
_LOCAL = r"(?!-)[A-Za-z0-9_+'=-]+(?:\.[A-Za-z0-9_+'=-]+)*"
_DOMAIN = r"(?:[A-Za-z0-9][A-Za-z0-9-]*\.)+[A-Za-z][A-Za-z0-9-]*"
_ADDRESS = re.compile(f"{_LOCAL}@{_DOMAIN}")


@dataclass(frozen=True, slots=True)
class Proposed:
    param: str
    patterns: tuple[str, ...]

    @classmethod
    def of(cls, value: object) -> "Proposed":
        match value:
            case {"param": str(name), "patterns": list(patterns), **rest} if patterns and not rest:
                return cls(name, tuple(map(_pattern, patterns)))
        raise ValueError('write { param = "NAME", patterns = ["*@example.org"] }')

    @property
    def names(self) -> set[str]:
        return {self.param}

    def addresses(self, params: Params) -> list[str]:
        """There are none if the param is left out or empty."""
        given = params.get(self.param)
        if given is None or given == "":
            return []
        listed = given if isinstance(given, list) else [given]
        if len(listed) > MOST_ADDRESSES:
            raise Refusal(
                "invalid", f"params.{self.param}: give {MOST_ADDRESSES} addresses at most"
            )
        return [self._checked(each) for each in listed]

    def _checked(self, given: object) -> str:
        if not (isinstance(given, str) and _is_address(given)):
            raise Refusal(
                "invalid",
                f"params.{self.param}: give a plain ASCII address such as kim@example.org, with no "
                "name, spaces, quotes, % or !. For several addresses, give a list",
            )
        if not any(matches(pattern, given) for pattern in self.patterns):
            allowed = " or ".join(self.patterns)
            raise Refusal("invalid", f"params.{self.param}: this target takes only {allowed}")
        local, _, domain = given.partition("@")
        return f"{local}@{domain.lower()}"


def _is_address(text: str) -> bool:
    return len(text) <= LONGEST_ADDRESS and bool(_ADDRESS.fullmatch(text))


def _pattern(value: object) -> str:
    local, _, domain = str(value).partition("@")
    # `*example.org` and `example.*` would match domains that anyone can register.
    domain = "any.example" if domain == "*" else re.sub(r"^\*\.", "any.", domain)
    if not _is_address(f"{local.replace('*', 'any')}@{domain}"):
        raise ValueError(
            'write each pattern like "kim@example.org", "*@example.org", "*@*.example.org" or "*@*"'
        )
    return str(value)
