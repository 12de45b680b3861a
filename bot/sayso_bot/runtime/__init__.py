"""The service that runs in a home: start, reload, sweep and stop."""
