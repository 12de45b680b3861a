"""Examines the hooks that this user has installed in coding agents."""

import os
from collections.abc import Iterator

from sayso.hook.install.proof import prove_all
from sayso_adapters.finding import Finding


def examine_hooks() -> Iterator[Finding]:
    if os.getuid() != os.geteuid():  # under sudo it works as the service user, who has no hooks
        return
    for proof in prove_all():
        yield Finding("hook", proof.detail, proof.fix, is_warning=proof.fires is None)
