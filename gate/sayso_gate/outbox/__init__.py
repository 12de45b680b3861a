"""The outbox: which card is due at which destination, and what became of it."""
