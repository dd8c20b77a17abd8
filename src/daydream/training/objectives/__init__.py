"""What each kind of model is taught. An objective makes the batches, and computes the loss on them.

Each meets the protocol `daydream.model.network.Objective`, and all are constructed from the same arguments.
Start at `gpt.py`, which is the simplest. `character.py` is for the reference's GPT. `next_move.py` is for
next-move models. `board.py` is for board models, with its targets in `board_labels.py` and the terms of its
loss in `board_losses.py`.
"""
