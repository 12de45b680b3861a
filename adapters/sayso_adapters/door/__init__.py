"""The door for programs: the proxy that is a sandbox's only way out."""
