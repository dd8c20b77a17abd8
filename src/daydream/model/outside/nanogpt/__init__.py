"""Reads nanoGPT checkpoints, in Chess-GPT's form and in the reference system's.

Start at `loading.py`, which turns a checkpoint into a `transformers` model and tokenizer, so that the Hugging
Face backend can run it. `files.py` finds and reads the checkpoint and its `meta.pkl`, and lets neither run
code. `network.py` checks the weights and renames them. `rope.py` works out how the reference's form encodes
positions, which a checkpoint does not say.
"""
