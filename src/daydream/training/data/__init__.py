"""The games that training batches are made of. Start at `dataset.py`.

A batch mixes corpus games with *synthetic games*, which are played only to be trained on.
`synthetic_games.py`, `drills.py` and `chases.py` play them with the compiled move generator, afresh for every
batch. For a rule set that only the engine can play, `engine_labels.py` makes the games and their labels
before training, and `engine_dataset.py` takes batches from those.
"""
