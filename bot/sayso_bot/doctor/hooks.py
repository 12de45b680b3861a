"""Examines the hooks that this user has installed in coding agents."""

from collections.abc import Iterator

from sayso.hook.install.proof import prove_all
from sayso_adapters.finding import Finding


def examine_hooks() -> Iterator[Finding]:
    for proof in prove_all():
        yield Finding("hook", proof.detail, proof.fix, is_warning=proof.fires is None)
