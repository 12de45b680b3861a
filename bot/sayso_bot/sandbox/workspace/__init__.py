"""Keeps what an agent leaves in its work folder from running outside, or widening the next run."""
