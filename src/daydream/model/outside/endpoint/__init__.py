"""The backend for a model at an OpenAI-compatible HTTP endpoint.

Start at `backend.py`, which decides which requests to make. `client.py` makes one request, `api_keys.py`
decides which key may go with it, and `response_cache.py` saves the answer so that it is paid for only once.
"""
