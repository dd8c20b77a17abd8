"""Whole evaluations that run outside Snakemake: examining a model, and shipping the released ones."""
