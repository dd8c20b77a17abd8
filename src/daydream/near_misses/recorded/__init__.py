"""Judges a file of attempts that were recorded elsewhere. This is the work of `daydream explain`.

Each row of the file has an "attempt", and gives its position as "moves", a "fen", or both. `reading.py` reads
the rows. Start at `judging.py`, which judges each row's attempt in its game, and writes the verdicts.
"""
