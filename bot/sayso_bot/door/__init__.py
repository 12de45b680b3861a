"""The service's side of each sandbox: its session, and the process that is its door."""
