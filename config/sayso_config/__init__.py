"""sayso.toml: its schema, how it is read and edited, and the rulebook that it makes."""
