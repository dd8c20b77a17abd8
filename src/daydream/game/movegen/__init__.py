"""Daydream's own move generator, which is compiled with Numba and is far faster than asking the engine.

A "kernel" is a function that Numba compiles (see `jit.py`). Start with `tables.py`, which lays out a rule set
and a position as NumPy records, and go on to `generator.py`, whose kernels list and make moves. `moves.py`
and `piece_codes.py` say how a move and a piece are held as integers.
"""
