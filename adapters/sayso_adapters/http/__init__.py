"""HTTP: a target that makes one declared request."""

from sayso_adapters.http.target import HttpTarget
from sayso_adapters.provider import Provider, TargetParts

PROVIDER = Provider("http", target=TargetParts(HttpTarget, "sender:send", "target_checks:examine"))
