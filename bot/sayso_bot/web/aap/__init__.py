"""The Agent Approval Protocol, version 1, as a thin mapping onto the gate."""
