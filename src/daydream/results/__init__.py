"""The types of the result files. This package loads nothing heavy, so that any reader can use it."""
