"""Writes a model as a folder that can be pushed to the Hugging Face Hub. This is `daydream export`.

Start at `export.py`. `card.py` writes the model card, and `mistral.py` converts a GPT for `transformers`.
"""
