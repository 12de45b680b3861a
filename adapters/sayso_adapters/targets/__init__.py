"""What the senders and checks of all targets share."""
