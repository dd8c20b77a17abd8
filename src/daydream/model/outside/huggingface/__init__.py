"""The backend for a causal language model that `transformers` loads, from the hub or from a folder.

Start at `backend.py`, which generates and scores replies. `loading.py` loads the model, and `tokenizing.py`
converts between text and tokens. A *runner* gives the next token's logits for a batch of texts: the one in
`kv_cache.py` reuses keys and values, and the one in `uncached.py` serves the models that have none.
"""
