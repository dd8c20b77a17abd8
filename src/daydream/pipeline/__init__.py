"""What the Snakemake rules are written with, and what runs inside their jobs.

A stage is a rule that calls one Python function. docs/developing.md shows how the modules fit together.
"""
