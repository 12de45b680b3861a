"""How each coding agent is set up to work inside a sandbox."""
