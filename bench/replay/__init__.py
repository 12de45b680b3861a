"""Counts the presses that recorded tool calls would cost. It never runs one of them."""
