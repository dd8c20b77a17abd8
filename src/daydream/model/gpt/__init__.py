"""Models that are taught only the next token, and are told nothing of the board."""
