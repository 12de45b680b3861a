"""What a home remembers of its service: which store it uses, and the config that it last ran on."""

from contextlib import suppress
from pathlib import Path

from msgspec import DecodeError, Struct, json
from msgspec.structs import replace
from nacl.encoding import Base64Encoder
from nacl.exceptions import CryptoError
from nacl.secret import Aead

from sayso_adapters.config_file import load
from sayso_bot.home.folder import Home, read_key
from sayso_config.errors import ConfigError
from sayso_config.files import write_whole


class Served(Struct, frozen=True):
    """The first release left only an empty marker, or none, so any of these can be unknown."""

    store_id: str | None = None
    store_url: str | None = None
    config: str | None = None
    left_behind: tuple[str, ...] = ()  # stores that the first release had moved on from


def recall(home: Home) -> Served | None:
    """None if the home has never served, or is to start with nothing."""
    _note_what_the_old_lock_tells(home)
    with suppress(FileNotFoundError, DecodeError, UnicodeError):
        served = json.decode(home.served_marker().read_bytes(), type=Served)
        return replace(served, store_url=served.store_url and _unsealed(home, served.store_url))
    if markers := empty_markers(home):
        return Served(store_url=_url_of(home, markers[-1]))
    return Served() if home.served_marker().exists() else None


def remember(home: Home, served: Served) -> None:
    if served != recall(home):
        _write(home, served)


def _write(home: Home, served: Served) -> None:
    write_whole(home.served_marker(), encode(served, home.secrets_key_file))
    home.give_to_owner(home.served_marker())
    drop_empty_markers(home, served)


def encode(served: Served, key_file: Path) -> bytes:
    url = served.store_url
    if url and not url.startswith("sqlite:"):  # it may hold a password
        url = Aead(read_key(key_file)).encrypt(url.encode(), encoder=Base64Encoder).decode()
    return json.encode(replace(served, store_url=url))


def _unsealed(home: Home, url: str) -> str | None:
    if url.startswith("sqlite:"):
        return url
    with suppress(ConfigError, CryptoError, ValueError):
        box = Aead(read_key(home.secrets_key_file))
        return box.decrypt(url.encode(), encoder=Base64Encoder).decode()
    return None


def empty_markers(home: Home) -> list[Path]:
    """The first release put one beside each SQLite file that it served. The newest is last."""
    found = [*home.path.glob("*.served"), *home.path.glob("*/*.served")]
    return sorted(filter(is_empty_marker, found), key=lambda path: path.stat().st_mtime)


def is_empty_marker(path: Path) -> bool:
    return path.is_file() and not path.stat().st_size


def marker_beside(home: Home, url: str) -> Path:
    return home.served_marker(url.removeprefix("sqlite:"))


def _url_of(home: Home, marker: Path) -> str:
    return f"sqlite:{marker.relative_to(home.path).with_suffix('')}"


def drop_empty_markers(home: Home, served: Served) -> None:
    """So that there is one marker to delete."""
    beside = [marker_beside(home, served.store_url)] if served.store_url else []
    for marker in filter(is_empty_marker, [*empty_markers(home), *beside]):
        marker.unlink(missing_ok=True)


def _note_what_the_old_lock_tells(home: Home) -> None:
    """The first release left a bare pid there, and no marker in the home for a store elsewhere."""
    with suppress(FileNotFoundError):
        if not home.lock_file.read_text().strip().isdecimal():
            return
        started, markers = home.lock_file.stat().st_mtime, empty_markers(home)
        is_elsewhere = all(_was_idle_since(marker, started) for marker in markers)
        if is_elsewhere and not _config_explains_markers(home, started):
            _write(home, Served(left_behind=tuple(_url_of(home, each) for each in markers)))
        with home.lock_file.open("a") as lock:
            print("serve", file=lock)  # so that a marker which is deleted stays deleted


def _was_idle_since(marker: Path, started: float) -> bool:
    """A service that started on this marker's store would have touched the marker."""
    store = marker.with_suffix("")
    files = filter(Path.exists, (marker, store, store.with_name(f"{store.name}-wal")))
    return store.exists() and all(path.stat().st_mtime < started - 1 for path in files)


def _config_explains_markers(home: Home, started: float) -> bool:
    """Whether it is as it was served, and its SQLite file's marker is in the home or deleted."""
    with suppress(ConfigError):
        file = load(home.config_file).store.file
        if file and home.config_file.stat().st_mtime <= started:
            marker = home.served_marker(file)
            return marker in empty_markers(home) or not marker.exists()
    return False
