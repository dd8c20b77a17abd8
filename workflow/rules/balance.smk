# The balance lab.
