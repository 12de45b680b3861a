"""What `saysod install` sets up."""
