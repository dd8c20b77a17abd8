"""What the Snakefile calls. `hooks.py` alone touches Snakemake's own objects."""
