"""Outgoing HTTP, and the guard on where a target may connect."""
