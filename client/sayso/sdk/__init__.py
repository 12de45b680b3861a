"""Asking from Python. Import these names from `sayso`."""

from sayso.sdk.asking import Approval
from sayso.sdk.clients import AsyncSayso, Sayso
from sayso.sdk.questions import Answer

__all__ = ["Answer", "Approval", "AsyncSayso", "Sayso"]
