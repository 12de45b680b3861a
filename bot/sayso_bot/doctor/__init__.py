"""What `saysod doctor` examines."""
