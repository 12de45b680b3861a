"""The only door out: an agent holds no credential, and the gate sends what was approved, once."""
