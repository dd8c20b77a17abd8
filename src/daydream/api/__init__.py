"""The work behind the public functions in `daydream/__init__.py` that join several packages."""
