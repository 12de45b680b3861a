"""The service and the `saysod` command, which put the other packages together."""
