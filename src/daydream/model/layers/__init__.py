"""The building blocks of our networks.

- `packing.py` lays sequences of different lengths end to end in one flat batch. Start here, because every
  shape that begins with `positions` refers to such a batch.
- `basic.py` has the standard layers: embedding, RMSNorm, RoPE, attention and dropout.
- `recurrence.py` computes the gated recurrence that gives a board model its memory.
- `trunk.py` stacks attention and recurrence layers, for board models and character models.
- `user_layer.py` fits a layer from a user's own file into that stack.
"""
