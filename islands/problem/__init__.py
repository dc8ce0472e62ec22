"""What the user brings: the space, the objective and earlier data."""
