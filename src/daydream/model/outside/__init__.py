"""Outside models, which are the models that Daydream did not train.

Start at `dreamer.py`, which gives an outside model the same interface as one of ours. `decoding.py` keeps the
games, writes their moves in the model's notation, and reads the answers. The text comes from a *backend*,
whose interface is in `backend.py`. There are three: a Python object (`python_backend.py`), a Hugging Face
model (`huggingface/`), and an OpenAI-compatible HTTP endpoint (`endpoint/`). `nanogpt/` opens a checkpoint as
a Hugging Face model.
"""
