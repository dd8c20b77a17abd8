"""What the Snakemake workflow calls: the plan of jobs, the jobs themselves, and the release."""
