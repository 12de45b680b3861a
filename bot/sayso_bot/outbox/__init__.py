"""Works through the outbox, for every channel: posts cards, keeps them true, and nudges."""
