"""What a build shows on the terminal: a progress bar for each stage, messages, and the cause of a failure."""
