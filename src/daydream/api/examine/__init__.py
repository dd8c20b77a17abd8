"""Examines any model without the workflow, as `daydream examine` does.

Start at `run.py`. `opening.py` finds the model that the user names, `parts.py` runs one part of the
examination, such as the gate, and `estimate.py` is the dry run.
"""
