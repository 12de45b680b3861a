"""Saves a work folder before a start, says what changed, and puts it back."""
