"""The web inbox: server-rendered pages on which an approver reads and decides."""
