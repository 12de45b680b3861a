"""The gate's side of a sandbox: what goes into one, and its only way to the gate."""
