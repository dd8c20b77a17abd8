"""Whether a model holds a board inside it, and whether it uses that board.

A *probe* is a linear map from a network's activations to what stands on each square. There are three stages:

- `probing.py` fits probes and scores them, and writes probe.json. Start there.
- `edits.py` changes the board inside a model, sees whether its moves follow, and writes edits.json.
- `checkpoint_curve.py` probes the models that were kept during training, and writes checkpoints.json. It
  also records what their gates do, which `gates.py` measures.

`emergence.py` sums those three files up over seeds, for the report. `belief.py` reads the board that a model
believes in, for the pages.
"""
