"""The built-in starter policy: what a coding agent with only a hook may do without a card."""
