"""Finds out what the gate wants to know about a call's files. It judges nothing.

The gate may be on another machine, so it sends questions, and the name patterns to answer them
by. No credential's content is ever part of an answer.
"""
