"""The dreamers: models that are given the moves of a game, and attempt the next move.

Start with `dreamer.py`. Its `Dreamer` is a rule set, a tokenizer and a network, and `daydream.load` returns a
subclass of it. The network is built on `network.py`, and belongs to one of the families in `families.py`:

- `board/` holds the board model, which has a memory slot for each square.
- `gpt/` holds a plain GPT, and a model that reads characters.

Both are built from `layers/`. `outside/` wraps other people's models, and `protocol.py` is the interface that
those share with ours. `activations.py` reads the inside of a network, and `interventions.py` changes it.
The code that trains a network is in `daydream.training`.
"""
