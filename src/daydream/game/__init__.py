"""Boards, moves and rule sets; the engine and the move generator; players."""
