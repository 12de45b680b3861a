"""The kinds of value that settings take."""

import re
from datetime import time, timedelta
from typing import Annotated, NamedTuple
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, PlainValidator

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_LONGEST = timedelta(days=3650)


class Table(BaseModel, frozen=True, extra="forbid", defer_build=True):
    """A TOML table. A typo in one of its keys must not pass quietly."""


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def _lowered(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


def shaped(pattern: str, fix: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value, re.ASCII):
            raise ValueError(fix)
        return value

    return AfterValidator(check)


def _duration(value: object) -> timedelta:
    text = str(value).lower().replace(" ", "")
    if not re.fullmatch(r"([0-9]{1,9}[smhd]){1,4}", text):
        raise ValueError('write a number and a unit in quotes, such as "90s", "15m", "2h" or "1d"')
    seconds = sum(int(count) * _UNITS[unit] for count, unit in re.findall(r"(\d+)(\w)", text))
    if seconds > _LONGEST.total_seconds():
        raise ValueError(f'use "{_LONGEST.days}d" at most')
    return timedelta(seconds=seconds)


def _from_a_second(value: timedelta) -> timedelta:
    if not value:
        raise ValueError('use at least "1s"')
    return value


def _address(value: object) -> Address:
    found = re.fullmatch(r"(?:\[([0-9a-fA-F:]+)\]|([\w.-]+)):([0-9]{1,5})", str(value))
    if not found or int(found[3]) > 65535:
        raise ValueError('write a host and a port, such as "127.0.0.1:8347"')
    return Address(found[1] or found[2], int(found[3]))


def whole_url(value: str) -> str:
    parts = urlsplit(value)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError('write a whole URL, such as "https://example.org"')
    if "@" in parts.netloc:
        raise ValueError("leave the user and password (***) out of the URL")
    return value.rstrip("/")


def origin_of(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    return (parts.hostname or "").rstrip("."), parts.port or {"http": 80}.get(parts.scheme, 443)


def server_of(url: str) -> str:
    """The URL without its path, which may be a secret."""
    return "://".join(urlsplit(url)[:2])


def token_prefix_for(header: str, written: str | None) -> str:
    return "Bearer " if written is None and header.lower() == "authorization" else written or ""


def _hours(value: object) -> tuple[time, time]:
    found = re.fullmatch(r"(\d\d?):(\d\d) ?- ?(\d\d?):(\d\d)", str(value))
    if not found:
        raise ValueError('write a range on the 24-hour clock, such as "22:00-07:00"')
    start, end = time(int(found[1]), int(found[2])), time(int(found[3]), int(found[4]))
    if start == end:
        raise ValueError("the range must end at another time than it starts")
    return start, end


def _time_of_day(value: object) -> time:
    found = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(:00)?", str(value).strip())
    if not found:
        raise ValueError('write a time on the 24-hour clock, such as "07:30"')
    return time(int(found[1]), int(found[2]))


def _zone(value: object) -> ZoneInfo:
    try:
        return ZoneInfo(str(value))
    except (LookupError, ValueError, OSError):
        raise ValueError('name a time zone, such as "Europe/Berlin"') from None


AnyCase = BeforeValidator(_lowered)
Count = Annotated[int, Field(ge=0, strict=True)]
Delay = Annotated[timedelta, PlainValidator(_duration)]
Duration = Annotated[Delay, AfterValidator(_from_a_second)]
Listen = Annotated[Address, PlainValidator(_address)]
Url = Annotated[str, AfterValidator(whole_url)]
Hours = Annotated[tuple[time, time], PlainValidator(_hours)]
TimeOfDay = Annotated[time, PlainValidator(_time_of_day)]
Zone = Annotated[ZoneInfo, PlainValidator(_zone)]
Name = Annotated[
    str, shaped(r"[A-Za-z][\w.-]{0,63}", "a name is a letter, then letters, digits, . _ or -")
]
Capability = Annotated[Name, AnyCase]
Pattern = Annotated[
    str, shaped(r"[\w.:*-]{1,200}", "use letters, digits and . _ : -, with * as the wildcard")
]
SecretRef = Annotated[
    str,
    shaped(
        r"(env|file|secret):.+",
        "an inline secret (***) is refused; refer to it as env:NAME, file:PATH or secret:NAME",
    ),
]
