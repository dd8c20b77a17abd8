"""The models that are taught only the next token, and are told nothing about the board.

- `network.py` is the GPT of the `-gpt` tiers, which reads two tokens a move. `decoding.py` samples from it.
- `character.py` is the model of the `-reference` tiers, which reads a game character by character.
"""
