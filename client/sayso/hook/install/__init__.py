"""Puts the hook where each host cannot skip it, and proves that it fires."""
