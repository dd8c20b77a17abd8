"""Why an attempt at a move is illegal.

A *near-miss* is an illegal attempt. Each one gets a *reason*, which is a short code such as "blocked", and a
*sentence*, such as "the bishop on c1 is blocked by the pawn on d2". Start at `explainer.py`, which follows a
game and explains its near-misses.

- `reasons.py` finds the first rule that a UCI move breaks. `castling_reasons.py` helps it with castling, and
  `engine_reasons.py` with the rule sets whose moves only the engine knows.
- `faults.py` has the type that those return, and the phrases that they share, such as those for a check or a
  pin. `position.py` answers their questions about a position.
- `replies.py` and `answers.py` find the move in a text that a person or a language model wrote, and
  `written_reasons.py` says why that text is not a legal move.
- `false_memories.py` says which of a dreamer's wrong beliefs about the board led to a near-miss.
- `recorded/` judges a file of attempts that were made elsewhere, for `daydream explain`.
"""
