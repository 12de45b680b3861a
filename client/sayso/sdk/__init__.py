"""Asking from Python. Import these names from `sayso`."""

from sayso.sdk.asking import Approval
from sayso.sdk.clients import AsyncSayso, Sayso

__all__ = ["Approval", "AsyncSayso", "Sayso"]
