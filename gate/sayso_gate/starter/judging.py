"""The starter policy's verdict on one tool call."""

from collections.abc import Sequence

from sayso_gate.action import Action
from sayso_gate.shell import Splitter
from sayso_gate.starter.verdict import Need, Project, Verdict


def judge(action: Action, projects: Sequence[Project], split: Splitter) -> Verdict:
    return Verdict(None, (Need("The starter policy does not know this call.", action.name),))
