"""Training a dreamer. Start at `train.py`, the stage that turns a corpus into a model folder.

`trainer.py` takes the optimizer steps. `objectives/` has the batches and the loss of each kind of model, and
`data/` supplies the games that batches are made of. `validation.py` measures a model on corpus games, and
`seen_positions.py` tells the exam which positions a model met in training. `history.py` lists the training
runs that produced a model. `starting.py` makes the first weights, which may be a finished model's, and
`extra_loss.py` adds a user's own loss.
"""
