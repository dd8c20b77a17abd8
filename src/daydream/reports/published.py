"""The figures that the reference, Romello Goodman's Daydream, published in its report."""

# For each rule set, the first-try legal moves and all the moves of 30 clean games.
REFERENCE_COUNTS = {"gardner": (121, 309), "chess": (258, 731), "grand-12x10": (230, 627)}
