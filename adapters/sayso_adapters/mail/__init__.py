"""Mail: a target that sends over SMTP."""

from sayso_adapters.mail.target import MailTarget
from sayso_adapters.provider import Provider, TargetParts

PROVIDER = Provider("mail", target=TargetParts(MailTarget, "sender:send", "target_checks:examine"))
