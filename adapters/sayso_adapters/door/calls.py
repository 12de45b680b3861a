"""One HTTP request of a program's, checked and reduced to what the door would send."""

from msgspec import Struct

from sayso_adapters.door.destination import Destination, destination_of, split_url
from sayso_adapters.door.errors import TurnedAway, malformed
from sayso_adapters.door.messages import Head, Headers
from sayso_adapters.door.sites import Credential, Model, OpenSite
from sayso_gate.site import is_loopback


class Call(Struct):
    to: Destination
    method: str
    path: str  # as it was sent
    plain_path: str  # decoded
    query: str
    headers: Headers  # all that will be passed on, but for framing and the credential
    head: Head
    site: OpenSite | None
    model: Model | None  # if this is one of its inference paths or its other free calls
    is_at_model: bool  # if its host is a model's, whatever the path
    credential: Credential | None  # of its host. It is redacted even where it is not sent

    @property
    def target(self) -> str:
        return f"{self.path}?{self.query}" if self.query else self.path

    def header(self, name: str) -> str:
        return ", ".join(value for each, value in self.headers if each == name)

    @property
    def coding(self) -> str:
        return self.header("content-encoding").lower()

    @property
    def is_push(self) -> bool:
        path = self.plain_path.rstrip("/").lower()
        return self.method == "POST" and path.endswith("/git-receive-pack")

    @property
    def lists_refs_for_push(self) -> bool:
        is_listing = self.method == "GET" and self.path.endswith("/info/refs")
        return is_listing and self.query == "service=git-receive-pack"

    @property
    def gets_credential(self) -> bool:
        is_private = self.to.is_tls or (self.model is not None and is_loopback(self.to.host))
        return self.credential is not None and is_private and not self.head.is_upgrade

    @property
    def url(self) -> str:
        return self.to.origin + self.target


def differs(what: str, other: str, to: Destination) -> TurnedAway:
    words = f"{what} names {other}, but the connection is for {to.place}. Use one host for both."
    return TurnedAway(403, "host_mismatch", words)


def addressed(head: Head, tunnel: Destination | None) -> tuple[Destination, str]:
    """Where it goes, and its path and query. Each place that names a host must name the same."""
    target = head.start
    if not (target.isascii() and target.isprintable()) or "#" in target:
        raise malformed("The URL holds a # or a character that must be escaped.")
    to = tunnel
    if to is None or not target.startswith("/"):
        to, target = split_url(target)
        if tunnel and to != tunnel:
            raise differs("The URL", to.origin, tunnel)
    if "host" not in head.fields and not head.is_old:
        raise malformed("It has no Host header.")
    if (named := destination_of(head.fields.get("host", to.place), to.is_tls)) != to:
        raise differs("The Host header", named.place, to)
    return to, target
