"""Models that Daydream did not train: Python objects, Hugging Face models and HTTP endpoints."""
