"""What every channel implements, and what channels share."""
