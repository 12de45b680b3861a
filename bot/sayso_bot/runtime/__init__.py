"""A home, and the service that runs in it: start, reload, sweep and stop."""
