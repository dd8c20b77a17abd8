"""The clients of Fairy-Stockfish, the engine that judges moves and endings and plays as the opponent.

Start with `Engine` in `uci.py`. `xboard.py` asks what UCI cannot tell, and `pool.py` shares engines among
games and threads. `process.py` and `launcher.py` run the engine's process.
"""
