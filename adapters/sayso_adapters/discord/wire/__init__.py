"""Discord's wire protocols: REST, signed webhooks and the Gateway."""
