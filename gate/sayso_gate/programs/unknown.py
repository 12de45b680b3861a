"""What can be told about a program, or a project's task, from its words alone."""

import re
from collections.abc import Sequence

from sayso_gate.programs.call import Call, by_name
from sayso_gate.programs.step import Kind, gravest

OFTEN_WRAPPED = {
    *("git", "gh", "rm", "curl", "wget", "sh", "bash", "zsh", "python", "python3", "node", "perl"),
    *("ruby", "npm", "npx", "pip", "sudo"),
}
_GRAVE_PROGRAMS = by_name(
    {
        "ssh scp sftp rsync nc ncat netcat socat telnet ftp mail mailx sendmail mutt http https xh "
        "rclone aws gcloud gsutil az kubectl helm terraform tofu pulumi ansible ansible-playbook "
        "vercel netlify fly flyctl heroku wrangler firebase ngrok cloudflared": Kind.NETWORK_WRITE,
        "twine": Kind.PUSH,
        "apt apt-get dpkg dnf yum rpm apk pacman snap port nix nix-env nix-shell choco winget "
        "corepack easy_install": Kind.INSTALL,
        "printenv security pass op bw vault gpg keyring secret-tool ssh-add ssh-keygen openssl "
        "history declare typeset export readonly local pbpaste sops doppler": Kind.CREDENTIAL,
        "shred dd truncate wipefs mkfs trash srm rimraf dropdb": Kind.DISCARDS,
        "eval trap alias function let expect osascript psql mysql sqlite3 duckdb mongosh mongo "
        "redis-cli ed ex vi vim nvim emacs gdb lldb tmux screen parallel watch script at pwsh "
        "powershell fish csh tcsh dc m4": Kind.INLINE_CODE,
        "chown chgrp chattr crontab launchctl systemctl service defaults mount umount reboot "
        "shutdown ln link install direnv sayso": Kind.SETTINGS,
        # These change how the rest of the line is read, or write files that they do not name.
        "pushd popd chdir cd shopt setopt unsetopt emulate enable hash unalias autoload zmodload "
        "mapfile readarray getopts read print return fc r repeat foreach integer float patch": (
            Kind.UNREADABLE
        ),
    }
)
_GRAVE_WORDS = by_name(
    {
        "push publish deploy release ship promote": Kind.PUSH,
        "upload send post put submit sync notify apply comment provision": Kind.NETWORK_WRITE,
        "install reinstall uninstall upgrade download bootstrap dlx": Kind.INSTALL,
        "login logout auth token tokens secret secrets credential credentials password apikey": (
            Kind.CREDENTIAL
        ),
        "delete destroy drop purge prune wipe nuke erase reset rm rmi remove rollback force hard "
        "discard truncate": Kind.DISCARDS,
    }
)
_TAKES_CODE = ("-c", "-e", "--eval", "--exec", "--execute", "--command")
_SUBCOMMAND = re.compile(r"[a-z][a-z0-9:_-]{0,39}")
_COMMAND_LINE = re.compile(rf"(?:^|[;&|] *+)(?:{'|'.join(sorted(OFTEN_WRAPPED))}) ")


def read(call: Call) -> Kind:
    if not re.fullmatch(r"\w[\w.+-]*", call.program, re.ASCII):
        return Kind.UNREADABLE
    if grave := _GRAVE_PROGRAMS.get(call.program.lower()):
        return grave
    offer_subcommand(call)
    return gravest(Kind.UNKNOWN, judged_by_arguments(call), judged_by_words([call.program]))


def offer_subcommand(call: Call, *lead: str) -> None:
    subcommand = [text for text in call.texts[:1] if _SUBCOMMAND.fullmatch(text)]
    call.offer(*lead, *subcommand)


def judged_by_arguments(call: Call) -> Kind:
    call.mentions(call.arguments)
    if not all(argument.is_known and not argument.found_by for argument in call.arguments):
        return Kind.UNREADABLE
    for before, text in zip(("", *call.texts), call.texts, strict=False):
        if (before in _TAKES_CODE and re.search(r"[ (;]", text)) or _COMMAND_LINE.search(text):
            return Kind.INLINE_CODE
    return judged_by_words(call.texts)


def judged_by_words(words: Sequence[str]) -> Kind:
    """The gravest thing that a name such as `db:reset`, `--push` or `deploy.sh` speaks of."""
    found = [Kind.READS]
    for word in words:
        name = word.partition("=")[0]
        if name.rpartition("/")[2] == "saysod":
            found.append(Kind.UNREADABLE)
        elif re.fullmatch(r"[\w:.-]{1,80}", name) and not name.startswith("--no-"):
            found += [_GRAVE_WORDS.get(part, Kind.READS) for part in parts_of(name)]
    return gravest(*found)


def parts_of(name: str) -> list[str]:
    """`test:unit`, `test-unit` and `testUnit` each give `test` and `unit`."""
    return [part.lower() for part in re.findall(r"[A-Z]?[a-z0-9]+|[A-Z]+", name)]
