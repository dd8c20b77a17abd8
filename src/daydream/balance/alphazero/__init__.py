"""AlphaZero: a network and a tree search that learn a rule set from self-play alone."""
