"""Targets: where a send may go, and how an agent's params become its message."""
