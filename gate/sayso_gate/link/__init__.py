"""Sends, and calls at the door: the agent holds no credential, and an approval goes out once."""
