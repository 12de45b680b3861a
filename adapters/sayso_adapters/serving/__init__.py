"""Serves HTTP to strangers safely, for the API and for any channel that listens."""
