"""What `saysod start` adds to a sandbox, so that a coding agent is at home in it."""
