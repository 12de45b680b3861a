"""Users, groups and namespaces. Everything else works without this, and without root."""
