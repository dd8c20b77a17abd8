"""The work behind the public functions in `daydream/__init__.py` that join several packages.

Start with `dreamer.py`, which has what `daydream.load` returns. `locating.py` finds a model by its name, and
`stages.py` has the two stages of the workflow that need that.
"""
