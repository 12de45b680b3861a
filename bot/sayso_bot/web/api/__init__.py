"""The HTTP API for agents and approvers."""
