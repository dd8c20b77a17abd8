"""What the commands `dream`, `rate` and `rules` print."""
