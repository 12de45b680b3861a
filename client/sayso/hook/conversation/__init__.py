"""Brings an agent's questions and its last message to a person who is not at its terminal."""
