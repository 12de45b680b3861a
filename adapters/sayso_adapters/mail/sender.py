"""Sends a mail over SMTP. Wherever it uses TLS, it verifies the server."""

import asyncio
import ssl
from contextlib import closing, suppress
from datetime import UTC, datetime
from email.message import EmailMessage
from email.policy import SMTP as SMTP_POLICY

from aiosmtplib import SMTP, SMTPException, SMTPRecipientRefused, SMTPResponseException

from sayso.tls import tls_failure, trusting
from sayso_adapters.mail.letter import Mail
from sayso_adapters.mail.target import MailTarget
from sayso_adapters.network.failures import NAME_THE_CA
from sayso_adapters.targets.context import SendContext
from sayso_adapters.targets.failures import failed_in_tls
from sayso_gate.link.attempts import AttemptResult, AttemptStatus

# Shorter than a whole attempt, so that a server that stalls early is retried, not left in doubt.
_ENVELOPE_SECONDS = 20
_GOODBYE_SECONDS = 1
# Folding would encode a long Message-ID, and then no reader would find the thread.
_WIRE_FORMAT = SMTP_POLICY.clone(refold_source="none")


class NoTls(Exception):
    """The server does not offer STARTTLS."""


def compose(mail: Mail, key: str) -> EmailMessage:
    message = EmailMessage(_WIRE_FORMAT)
    message["From"] = mail.sender
    message["To"] = mail.to
    if mail.cc:
        message["Cc"] = mail.cc
    message["Subject"] = mail.subject
    message["Date"] = datetime.now(UTC)
    message["Message-ID"] = _message_id(mail, key)
    if mail.in_reply_to:
        message.set_raw("In-Reply-To", mail.in_reply_to)
    if thread := f"{mail.references or ''} {mail.in_reply_to or ''}".split():
        message.set_raw("References", "\r\n ".join(dict.fromkeys(thread)))
    message.set_content(mail.text, cte="quoted-printable")  # passes any relay unchanged
    return message


async def send(context: SendContext, target: MailTarget) -> AttemptResult:
    mail = target.render(context.params)
    content = compose(mail, context.key).as_bytes()
    try:
        trust = trusting(context.folder / target.ca_file if target.ca_file else None)
    except OSError:
        return AttemptResult(AttemptStatus.BLOCKED, "Its ca_file cannot be read as a certificate.")
    with closing(client_for(target, trust)) as smtp:
        try:
            async with asyncio.timeout(_ENVELOPE_SECONDS):
                await connect(smtp, target)
                if target.username is not None and target.password:
                    await smtp.login(target.username, context.secrets[target.password])
                refused = await _address(smtp, mail)
        except (NoTls, SMTPException, OSError) as error:
            return _not_sent(error)
        try:
            await smtp.data(content)
        except (SMTPException, OSError) as error:
            if isinstance(error, SMTPResponseException) and 400 <= error.code < 600:
                return _not_sent(error)
            return AttemptResult(
                AttemptStatus.IN_DOUBT, "The mail went out, and the server did not confirm it."
            )
        with suppress(SMTPException, OSError):
            await smtp.quit(timeout=_GOODBYE_SECONDS)
    result: dict[str, object] = {}
    if target.in_reply_to:  # with this, the agent can follow up its own mail
        result["message_id"] = _message_id(mail, context.key)
    caveat = None
    if refused:
        result["refused"] = refused  # the caveat goes into the audit log, which holds no address
        caveat = f"The mail server refused {len(refused)} of {len(mail.recipients)} recipients."
    return AttemptResult(AttemptStatus.SENT, caveat, result or None)


def _message_id(mail: Mail, key: str) -> str:
    return f"<{key}@{_domain(mail.sender)}>"


def _domain(address: str) -> str:
    return address.rpartition("@")[2]


def client_for(target: MailTarget, trust: ssl.SSLContext) -> SMTP:
    return SMTP(
        hostname=target.host,
        port=target.port,
        local_hostname=_domain(target.sender),  # the default would name this machine in the mail
        use_tls=target.tls == "implicit",
        start_tls=False,
        tls_context=trust,
    )


async def connect(smtp: SMTP, target: MailTarget) -> None:
    await smtp.connect()
    if target.tls == "starttls":
        await smtp.ehlo()
        if not smtp.supports_extension("starttls"):
            raise NoTls
        await smtp.starttls()


async def _address(smtp: SMTP, mail: Mail) -> list[str]:
    """Returns the recipients that were refused. Raises if all were."""
    recipients, refusals = mail.recipients, {}
    await smtp.mail(mail.sender)
    for recipient in recipients:
        try:
            await smtp.rcpt(recipient)
        except SMTPRecipientRefused as refusal:
            refusals[recipient] = refusal
    if len(refusals) == len(recipients):
        raise min(refusals.values(), key=lambda each: each.code)  # a passing one, if there is any
    return list(refusals)


def _not_sent(error: Exception) -> AttemptResult:
    if isinstance(error, NoTls):
        return AttemptResult(AttemptStatus.BLOCKED, "The mail server offers no TLS.")
    if tls := tls_failure(error, NAME_THE_CA):
        return failed_in_tls("the mail server", tls)
    if isinstance(error, SMTPResponseException):
        status = AttemptStatus.REFUSED if error.code >= 500 else AttemptStatus.NOT_SENT
        return AttemptResult(status, f"The mail server answered SMTP {error.code}.")
    if isinstance(error, OSError):
        return AttemptResult(AttemptStatus.NOT_SENT, "The mail server could not be reached.")
    return AttemptResult(
        AttemptStatus.REFUSED, "The mail server offers no way to sign in with a password."
    )
