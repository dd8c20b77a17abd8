"""Regan's model of fallible play: how good the legal moves are, and where positions are hard."""
