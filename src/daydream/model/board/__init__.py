"""The board model: a network that keeps its own picture of the board, and chooses its moves from that.

It is given only the moves of a game. Two things are built in: a memory with one *slot*, a short vector, for
each square, and the geometry of the board. No rule of chess is. What a slot holds, how a move changes it, the
start position, how pieces move and what check is are all learned. A *next-move model* is this same
network, taught nothing but the next move.

A game goes through the model in two stages:

    moves ──memory──▶ a slot for each square ──head──▶ an origin, then a target, then a promotion

To learn how it works, read the modules in this order:

1. `memory.py` reads the moves, and updates the slots.
2. `head.py` says what a head is given and what it returns.
3. `sight.py` is the head. `geometry.py` makes its tables, and `squares.py` has its small operations.
   `rays.py`, `pairs.py` and `blocking.py` are its costly steps.
4. `network.py` joins the memory and the head.
5. `decoding.py` samples moves.

The slots of a trained model can be read as a board, which is its *belief*. The remaining modules read and
change that belief:

6. `beliefs.py` makes squares forget, and overwrites them.
7. `calibration.py` measures what those two operations need to know of one model. `slot_probe.py` fits the
   probe that reads a model which was never taught boards.
8. `readable_memory.py` offers them in a user's terms.
9. `set_up_positions.py` writes a whole position into the memory.

The losses are in `daydream.training.objectives`.
"""
