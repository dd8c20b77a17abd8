# snakemake --workflow-profile slurm TARGET. Each rule states its own memory, time and GPUs; see docs/cluster.md.
executor: slurm
jobs: 50
latency-wait: 60
rerun-incomplete: true
# A job killed at its time limit is submitted again, and training goes on from its last checkpoint.
retries: 5
