"""Whether a rule set is fair and decisive, from games that a player plays against itself."""
