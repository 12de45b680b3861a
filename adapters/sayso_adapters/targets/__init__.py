"""What the senders of all targets share."""
