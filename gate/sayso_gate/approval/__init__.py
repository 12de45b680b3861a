"""Should this action happen? Each rule reads a transaction's state and fills in its change."""
