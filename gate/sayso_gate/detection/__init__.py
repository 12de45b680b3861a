"""Recognises secrets in an agent's text, for a card to mask and for the store to erase."""
