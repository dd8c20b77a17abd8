"""The dreamers: models that are given the moves of a game, and attempt the next move.

Start with `dreamer.py`. Its `Dreamer` is what `daydream.load` returns: a rule set, a tokenizer and a network.
The network belongs to one of the families that `families.py` lists:

- `board/` holds the board model, which has a memory slot for each square.
- `gpt/` holds a plain GPT, and a model that reads characters.

Both are built from `layers/`. `outside/` wraps other people's models, and `protocol.py` is the interface that
those share with ours. The code that trains a network is in `daydream.training`.
"""
