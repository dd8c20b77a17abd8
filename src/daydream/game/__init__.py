"""The games themselves: rule sets, boards, moves and players. Nothing here knows about models.

Start with `rules.py`, which describes a rule set, and `games.py`, which plays one. `notation.py`, `san.py`,
`fen.py` and `pgn.py` read and write moves, positions and games. `given_games.py` takes a game in any form
that a caller of the Python interface may hold, with the help of `movetext.py`. The subpackages are:

- `variants`, which reads a rule set from `variants.ini` and checks it;
- `engine`, the clients of Fairy-Stockfish, which the whole project calls "the engine";
- `movegen`, Daydream's own compiled move generator;
- `search`, an alpha-beta player that is built on the move generator.
"""
