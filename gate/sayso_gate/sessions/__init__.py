"""A session is one run of an agent: what is kept of it, who may follow it, and Stop."""
