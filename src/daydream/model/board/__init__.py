"""The board model: a memory slot for each square, and a head that looks along the lines of the board."""
