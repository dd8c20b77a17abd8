# The rating lab.
