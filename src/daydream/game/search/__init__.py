"""Daydream's own alpha-beta player, which can play the rule sets that the engine cannot.

Start with `AlphaBetaPlayer` in `player.py`. The compiled search is in `alphabeta.py`, and `evaluation.py`
scores its positions.
"""
