"""What a shell line does, worked out from its text alone. `line.steps_of` is the way in."""
