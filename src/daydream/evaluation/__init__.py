"""Measures how legally a dreamer plays, and releases the models that play well enough.

Start with `turns` and `harness`, in which a dreamer plays games against the engine. `harness_files` records
those games in the `tables`, and `gate` decides from them whether the model passes. `release` bundles a model
that passed, and `shipping` copies releases into the Python package.

The other measurements are `heldout` (along unseen corpus games), `sweep` (the harness under many sampling
settings) and the package `exam` (positions chosen to expose faults). `position_scores` measures a dreamer in
a caller's games, and `comparison` uses that to tell whether two models differ.
"""
